/* An EGL window on Wayland. Its surface has no role, so the compositor never shows it or asks for a frame. */

#include <wayland-egl.h>

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>

#include "check.h"

static void bind_global(void *compositor, struct wl_registry *registry, uint32_t name, const char *interface,
                        uint32_t version) {
    if (strcmp(interface, wl_compositor_interface.name) == 0)
        *(void **)compositor = wl_registry_bind(registry, name, &wl_compositor_interface, version < 4 ? version : 4);
}

int main(void) {
    struct wl_display *connection = wl_display_connect(NULL);
    struct wl_compositor *compositor = NULL;
    struct wl_registry_listener listener = {.global = bind_global};
    wl_registry_add_listener(wl_display_get_registry(connection), &listener, &compositor);
    CHECK(wl_display_roundtrip(connection) >= 0 && compositor);
    struct wl_egl_window *window = wl_egl_window_create(wl_compositor_create_surface(compositor), 40, 30);

    EGLDisplay display = eglGetDisplay(connection);
    CHECK(eglInitialize(display, NULL, NULL));
    EGLConfig config;
    EGLint count, config_attributes[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_RED_SIZE, 8, EGL_NONE};
    CHECK(eglChooseConfig(display, config_attributes, &config, 1, &count) && count == 1);
    EGLSurface surface = eglCreatePlatformWindowSurface(display, config, window, NULL);
    CHECK(!eglCreatePlatformWindowSurface(display, config, window, NULL) && eglGetError() == EGL_BAD_ALLOC);
    EGLContext context = eglCreateContext(display, config, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE});
    CHECK(eglMakeCurrent(display, surface, surface, context) && eglSwapInterval(display, 0));
    check_renderer();

    for (int frame = 0; frame < 40; frame++) {
        int size = 40 + frame / 10 * 30, width, height;
        wl_egl_window_resize(window, size, size, 0, 0);
        draw_pattern(GREEN);
        CHECK(read_pixel(size - 1, size - 1) == GREEN && eglSwapBuffers(display, surface));
        wl_egl_window_get_attached_size(window, &width, &height);
        CHECK(width == size && height == size);
    }

    wl_egl_window_destroy(window);
    draw_pattern(RED);
    CHECK(!eglSwapBuffers(display, surface) && eglGetError() == EGL_BAD_NATIVE_WINDOW);
    CHECK(eglMakeCurrent(display, NULL, NULL, NULL) && eglTerminate(display));
    CHECK(wl_display_roundtrip(connection) >= 0);
    wl_display_disconnect(connection);
}
