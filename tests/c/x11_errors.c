/* Destroys a window in the middle of a present. No X error may reach the application, through Xlib or XCB. */

#define _GNU_SOURCE
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <X11/Xlib.h>
#include <dlfcn.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <xcb/xcb.h>

#include "check.h"

/* This connection owns the windows, like a window manager or an embedding process. */
static xcb_connection_t *owner;
static atomic_uint window_to_destroy;
static sem_t image_was_sent;

static void destroy_window(xcb_window_t window) {
    CHECK(!xcb_request_check(owner, xcb_destroy_window_checked(owner, window)));
}

/* Lavapipe's swapchain calls this, after every check that Vitriol could make. */
xcb_void_cookie_t xcb_put_image(xcb_connection_t *connection, uint8_t format, xcb_drawable_t drawable,
                                xcb_gcontext_t gc, uint16_t width, uint16_t height, int16_t x, int16_t y,
                                uint8_t padding, uint8_t depth, uint32_t size, const uint8_t *data) {
    xcb_window_t window = atomic_exchange(&window_to_destroy, 0);
    if (window) destroy_window(window);
    __typeof__(&xcb_put_image) put_image = dlsym(RTLD_NEXT, "xcb_put_image");
    xcb_void_cookie_t cookie = put_image(connection, format, drawable, gc, width, height, x, y, padding, depth, size, data);
    if (window) {
        /* The request is unchecked, so an error that is read before the caller discards it becomes an event. */
        free(xcb_get_input_focus_reply(connection, xcb_get_input_focus(connection), NULL));
        sem_post(&image_was_sent);
    }
    return cookie;
}

static void present_to_destroyed_window(EGLenum platform, void *native_display, int uses_swapchain) {
    xcb_window_t window = xcb_generate_id(owner), root = xcb_setup_roots_iterator(xcb_get_setup(owner)).data->root;
    xcb_create_window(owner, 0, window, root, 0, 0, 30, 30, 0, XCB_WINDOW_CLASS_INPUT_OUTPUT, 0, 0, NULL);
    CHECK(!xcb_request_check(owner, xcb_map_window_checked(owner, window)));

    EGLDisplay display = eglGetPlatformDisplay(platform, native_display, NULL);
    CHECK(eglInitialize(display, NULL, NULL));
    EGLConfig config;
    EGLint count;
    CHECK(eglChooseConfig(display, (EGLint[]){EGL_RED_SIZE, 8, EGL_NONE}, &config, 1, &count) && count == 1);
    EGLSurface surface = eglCreateWindowSurface(display, config, window, NULL);
    CHECK(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, NULL, NULL)));
    check_renderer();

    draw_pattern(RED);
    if (uses_swapchain) {
        window_to_destroy = window;
        eglSwapBuffers(display, surface);
        sem_wait(&image_was_sent);
    } else {
        CHECK(eglSwapBuffers(display, surface));
        destroy_window(window);
    }
    CHECK(!eglSwapBuffers(display, surface) && eglGetError() == EGL_BAD_NATIVE_WINDOW);
    CHECK(eglMakeCurrent(display, NULL, NULL, NULL) && eglTerminate(display));
}

int main(void) {
    int uses_swapchain = strcmp(getenv("VITRIOL_PRESENT"), "swapchain") == 0;
    sem_init(&image_was_sent, 0, 0);
    owner = xcb_connect(NULL, NULL);

    /* Xlib's default error handler ends the process. */
    Display *xlib = XOpenDisplay(NULL);
    present_to_destroyed_window(EGL_PLATFORM_X11_KHR, xlib, uses_swapchain);
    XSync(xlib, False);

    xcb_connection_t *xcb = xcb_connect(NULL, NULL);
    unsetenv("DISPLAY");
    present_to_destroyed_window(EGL_PLATFORM_XCB_EXT, xcb, uses_swapchain);
    free(xcb_get_input_focus_reply(xcb, xcb_get_input_focus(xcb), NULL));
    CHECK(!xcb_poll_for_event(xcb));
}
