/* Floating-point EGL configs, the reset notification query, and the refresh rate of a surface. */

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>
#include <X11/Xlib.h>

#include "check.h"
#include "image.h"

static EGLDisplay display;

static EGLint get_config_attribute(EGLConfig config, EGLint name) {
    EGLint value;
    CHECK(eglGetConfigAttrib(display, config, name, &value));
    return value;
}

static EGLint get_reset_strategy(EGLContext context) {
    EGLint value;
    CHECK(eglQueryContext(display, context, EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT, &value));
    return value;
}

int main(void) {
    Display *x = XOpenDisplay(NULL);
    display = eglGetPlatformDisplay(EGL_PLATFORM_X11_KHR, x, NULL);
    CHECK(eglInitialize(display, NULL, NULL) && strstr(eglQueryString(display, EGL_EXTENSIONS), "EGL_EXT_pixel_format_float"));

    /* A program that does not ask for floating-point configs gets none, or gets them last. */
    EGLConfig fixed_configs[256], all_configs[256], config;
    EGLint attributes[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 1, EGL_NONE, EGL_DONT_CARE, EGL_NONE}, fixed_count, count;
    CHECK(eglChooseConfig(display, attributes, fixed_configs, 256, &fixed_count));
    for (int index = 0; index < fixed_count; index++)
        CHECK(get_config_attribute(fixed_configs[index], EGL_COLOR_COMPONENT_TYPE_EXT) == EGL_COLOR_COMPONENT_TYPE_FIXED_EXT);
    attributes[4] = EGL_COLOR_COMPONENT_TYPE_EXT;
    CHECK(eglChooseConfig(display, attributes, all_configs, 256, &count) && count > fixed_count);
    CHECK(memcmp(all_configs, fixed_configs, fixed_count * sizeof config) == 0);
    attributes[5] = EGL_TRUE;
    CHECK(!eglChooseConfig(display, attributes, NULL, 0, &count) && eglGetError() == EGL_BAD_ATTRIBUTE);
    attributes[5] = EGL_COLOR_COMPONENT_TYPE_FLOAT_EXT;
    CHECK(eglChooseConfig(display, attributes, &config, 1, &count) && count == 1 && get_config_attribute(config, EGL_RED_SIZE) == 16);

    Window window = XCreateSimpleWindow(x, DefaultRootWindow(x), 0, 0, 8, 8, 0, 0, 0);
    CHECK(!eglCreateWindowSurface(display, config, window, NULL) && eglGetError() == EGL_BAD_MATCH);
    EGLSurface pbuffer = eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, 4, EGL_HEIGHT, 4, EGL_NONE});
    EGLContext context = eglCreateContext(display, config, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    CHECK(eglMakeCurrent(display, pbuffer, pbuffer, context));
    check_renderer();
    float pixel[4], expected[4] = {2.5, -3, 0.25, 8};
    glClearBufferfv(GL_COLOR, 0, expected);
    glReadPixels(1, 1, 1, 1, GL_RGBA, GL_FLOAT, pixel);
    CHECK(glGetError() == GL_NO_ERROR && memcmp(pixel, expected, sizeof pixel) == 0);

    EGLint robust[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY, EGL_LOSE_CONTEXT_ON_RESET, EGL_NONE};
    CHECK(get_reset_strategy(context) == EGL_NO_RESET_NOTIFICATION);
    CHECK(get_reset_strategy(eglCreateContext(display, config, NULL, robust)) == EGL_LOSE_CONTEXT_ON_RESET);

    EGLBoolean (*get_rate)(EGLDisplay, EGLSurface, EGLint *, EGLint *) = (void *)eglGetProcAddress("eglGetMscRateANGLE");
    EGLSurface surface = eglCreateWindowSurface(display, fixed_configs[0], window, NULL);
    EGLint numerator, denominator;
    CHECK(!get_rate(display, pbuffer, &numerator, &denominator) && eglGetError() == EGL_BAD_SURFACE);
    /* Xvfb's mode has no rate. */
    CHECK(!get_rate(display, surface, &numerator, &denominator) && eglGetError() == EGL_BAD_ACCESS);
}
