/* An EGL window and a pixmap surface on an XCB connection. A second connection reads their contents. */

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <xcb/xcb.h>

#include "check.h"
#include "window.h"

int main(void) {
    Display *observer = XOpenDisplay(NULL);
    xcb_connection_t *xcb = xcb_connect(NULL, NULL);
    xcb_screen_t *screen = xcb_setup_roots_iterator(xcb_get_setup(xcb)).data;
    xcb_window_t window = xcb_generate_id(xcb), pixmap = xcb_generate_id(xcb);
    xcb_create_window(xcb, 24, window, screen->root, 0, 0, 40, 40, 0, XCB_WINDOW_CLASS_INPUT_OUTPUT, 0, 0, NULL);
    xcb_map_window(xcb, window);
    xcb_create_pixmap(xcb, 24, pixmap, window, 20, 20);

    EGLAttrib first_screen[] = {EGL_PLATFORM_XCB_SCREEN_EXT, 0, EGL_NONE};
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_XCB_EXT, xcb, first_screen);
    CHECK(eglInitialize(display, NULL, NULL));
    EGLConfig config;
    EGLint count, config_attributes[] = {EGL_SURFACE_TYPE, EGL_WINDOW_BIT | EGL_PIXMAP_BIT, EGL_RED_SIZE, 8, EGL_NONE};
    CHECK(eglChooseConfig(display, config_attributes, &config, 1, &count) && count == 1);
    EGLContext context = eglCreateContext(display, NULL, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE});

    EGLSurface surface = eglCreatePlatformWindowSurface(display, config, &window, NULL);
    CHECK(eglMakeCurrent(display, surface, surface, context));
    check_renderer();
    draw_pattern(RED);
    CHECK(eglSwapBuffers(display, surface) && wait_for_pattern(observer, window, 40, RED));

    surface = eglCreatePlatformPixmapSurface(display, config, &pixmap, NULL);
    CHECK(eglMakeCurrent(display, surface, surface, context));
    draw_pattern(GREEN);
    CHECK(eglWaitClient() && wait_for_pattern(observer, pixmap, 20, GREEN));

    CHECK(eglMakeCurrent(display, NULL, NULL, NULL) && eglTerminate(display));
    /* The driver leaves no event or error in the application's queue. */
    free(xcb_get_input_focus_reply(xcb, xcb_get_input_focus(xcb), NULL));
    CHECK(!xcb_poll_for_event(xcb) && !xcb_connection_has_error(xcb));
    xcb_disconnect(xcb);
}
