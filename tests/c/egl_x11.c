/* An EGL window on X11 that is resized, hidden and destroyed while it is drawn to, and an image of a pixmap. */

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>

#include "check.h"
#include "image.h"
#include "window.h"

static void check_pixmap_image(Display *x, EGLDisplay display) {
    Pixmap pixmap = XCreatePixmap(x, DefaultRootWindow(x), 20, 20, 24);
    fill_top_rows(x, pixmap, 20, RED);
    EGLClientBuffer name = (EGLClientBuffer)pixmap;
    CHECK(!eglCreateImage(display, eglGetCurrentContext(), EGL_NATIVE_PIXMAP_KHR, name, NULL));
    CHECK(eglGetError() == EGL_BAD_PARAMETER);
    EGLImage image = eglCreateImage(display, NULL, EGL_NATIVE_PIXMAP_KHR, name, NULL);
    attach_to_new_framebuffer(create_texture_from_image(image));
    CHECK(read_pixel(19, 19) == RED);

    /* eglWaitClient must not overwrite X rendering. The pixmap's top row is row 0 of the texture. */
    fill_top_rows(x, pixmap, 1, GREEN);
    CHECK(eglWaitClient() && eglWaitNative(EGL_CORE_NATIVE_ENGINE) && read_pixel(0, 0) == GREEN && read_pixel(0, 1) == RED);
    clear_to_color(GREEN);
    glEnable(GL_SCISSOR_TEST);
    glScissor(0, 19, 20, 1);
    clear_to_color(BLUE);
    glDisable(GL_SCISSOR_TEST);
    CHECK(eglWaitNative(EGL_CORE_NATIVE_ENGINE) && eglWaitClient() && wait_for_pattern(x, pixmap, 20, GREEN));

    XFreePixmap(x, pixmap);
    CHECK(eglWaitNative(EGL_CORE_NATIVE_ENGINE) && read_pixel(0, 0) == GREEN);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
}

int main(void) {
    PFNEGLSWAPBUFFERSWITHDAMAGEKHRPROC eglSwapBuffersWithDamage = (void *)eglGetProcAddress("eglSwapBuffersWithDamageKHR");
    Display *x = XOpenDisplay(NULL);
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_X11_KHR, x, NULL);
    CHECK(eglInitialize(display, NULL, NULL));
    EGLConfig config;
    EGLint value, config_attributes[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_RED_SIZE, 8, EGL_SAMPLES, 4, EGL_NONE};
    CHECK(eglChooseConfig(display, config_attributes, &config, 1, &value) && value == 1);
    CHECK(eglGetConfigAttrib(display, config, EGL_NATIVE_VISUAL_ID, &value));
    Window window = open_window(x, XGetVisualInfo(x, VisualIDMask, &(XVisualInfo){.visualid = value}, &value), 50);
    EGLSurface surface = eglCreatePlatformWindowSurface(display, config, &window, NULL);
    CHECK(!eglCreateWindowSurface(display, config, window, NULL) && eglGetError() == EGL_BAD_ALLOC);
    EGLContext context = eglCreateContext(display, config, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE});
    CHECK(eglMakeCurrent(display, surface, surface, context));
    check_renderer();

    CHECK(eglQuerySurface(display, surface, EGL_BUFFER_AGE_EXT, &value) && value == 0);
    draw_pattern(RED);
    CHECK(eglSwapBuffers(display, surface) && wait_for_pattern(x, window, 50, RED));
    CHECK(eglQuerySurface(display, surface, EGL_BUFFER_AGE_EXT, &value) && value == 1);
    PFNEGLSETDAMAGEREGIONKHRPROC set_damage = FUNCTION(PFNEGLSETDAMAGEREGIONKHRPROC, eglSetDamageRegionKHR);
    CHECK(set_damage(display, surface, (EGLint[]){0, 0, 50, 50}, 1));
    CHECK(!set_damage(display, surface, NULL, 0) && eglGetError() == EGL_BAD_ACCESS);

    XResizeWindow(x, window, 301, 301);
    CHECK(eglQuerySurface(display, surface, EGL_BUFFER_AGE_EXT, &value) && value == 0);
    glViewport(0, 0, 301, 301);
    draw_pattern(GREEN);
    CHECK(eglSwapBuffers(display, surface) && wait_for_pattern(x, window, 301, GREEN));

    XUnmapWindow(x, window);
    for (int frame = 0; frame < 8; frame++) CHECK(eglSwapBuffers(display, surface));
    XMapWindow(x, window);
    draw_pattern(RED);
    CHECK(eglSwapBuffersWithDamage(display, surface, (EGLint[]){0, 0, 301, 301}, 1) && wait_for_pattern(x, window, 301, RED));

    check_pixmap_image(x, display);

    XDestroyWindow(x, window);
    draw_pattern(RED);
    CHECK(!eglSwapBuffers(display, surface) && eglGetError() == EGL_BAD_NATIVE_WINDOW);
    CHECK(glGetError() == GL_NO_ERROR);
    /* Programs close the display, and exit, with a context still current. */
    XCloseDisplay(x);
}
