/* EGL_PRESENT_OPAQUE_EXT on a window of depth 32, and an RGB565 pbuffer on a screen without depth 16. */

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>

#include "check.h"
#include "window.h"

/* Returns the first config that matches `attributes`, and has the visual `visual_id` or none if that is 0. */
static EGLConfig find_config(EGLDisplay display, const EGLint *attributes, EGLint visual_id) {
    EGLConfig configs[256];
    EGLint config_count, value;
    CHECK(eglChooseConfig(display, attributes, configs, 256, &config_count));
    for (int index = 0; index < config_count; index++)
        if (eglGetConfigAttrib(display, configs[index], EGL_NATIVE_VISUAL_ID, &value) && value == visual_id)
            return configs[index];
    return NULL;
}

static void check_window_alpha(Display *x, EGLDisplay display, EGLContext context, EGLint is_opaque) {
    XVisualInfo visual;
    CHECK(XMatchVisualInfo(x, DefaultScreen(x), 32, TrueColor, &visual));
    EGLConfig config = find_config(display, NULL, visual.visualid);
    Window window = open_window(x, &visual, 20);
    EGLSurface surface = eglCreateWindowSurface(display, config, window, (EGLint[]){EGL_PRESENT_OPAQUE_EXT, is_opaque, EGL_NONE});
    CHECK(eglMakeCurrent(display, surface, surface, context));
    glClearColor(0, 0.2f, 0, 0.4f);
    glClear(GL_COLOR_BUFFER_BIT);
    CHECK(eglSwapBuffers(display, surface));
    CHECK(wait_for_pixel(x, window, 19, 19, AllPlanes, is_opaque ? 0xff003300 : 0x66003300));
    /* Presenting leaves the back buffer's alpha unchanged. */
    GLubyte color[4];
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, color);
    CHECK(color[3] == 0x66);
}

int main(void) {
    Display *x = XOpenDisplay(NULL);
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_X11_KHR, x, NULL);
    CHECK(eglInitialize(display, NULL, NULL));
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE});
    check_window_alpha(x, display, context, EGL_FALSE);
    check_window_alpha(x, display, context, EGL_TRUE);

    EGLConfig config = find_config(display, (EGLint[]){EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_NONE}, 0);
    EGLSurface pbuffer = eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, 4, EGL_HEIGHT, 4, EGL_NONE});
    CHECK(eglMakeCurrent(display, pbuffer, pbuffer, context));
    GLint green_bits;
    glGetIntegerv(GL_GREEN_BITS, &green_bits);
    clear_to_color(GREEN);
    CHECK(green_bits == 6 && read_pixel(3, 3) == GREEN);
}
