/* Swaps with interval 1 wait for the compositor's frame callbacks, and do not stall other contexts. */

#include <wayland-client.h>
#include <wayland-egl.h>

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <stdatomic.h>
#include <threads.h>

#include "check.h"

/* The part of xdg-shell that maps a window. The position of a message is its opcode. */
static const struct wl_interface *any_types[4];
static const struct wl_interface toplevel_interface = {
    "xdg_toplevel", 1, 0, NULL, 2, (struct wl_message[]){{"configure", "iia", any_types}, {"close", "", any_types}}};
static const struct wl_interface xdg_surface_interface = {
    "xdg_surface", 1, 5,
    (struct wl_message[]){[1] = {"get_toplevel", "n", any_types}, [4] = {"ack_configure", "u", any_types}},
    1, (struct wl_message[]){{"configure", "u", any_types}}};
static const struct wl_interface shell_interface = {
    "xdg_wm_base", 1, 3, (struct wl_message[]){[2] = {"get_xdg_surface", "no", any_types}},
    1, (struct wl_message[]){{"ping", "u", any_types}}};

static struct wl_display *connection;
static struct wl_compositor *compositor;
static struct wl_proxy *shell;
static EGLDisplay display;
static EGLConfig config;
static atomic_int swap_count;

static void bind_global(void *data, struct wl_registry *registry, uint32_t name, const char *interface, uint32_t version) {
    (void)data, (void)version;
    if (!strcmp(interface, "wl_compositor")) compositor = wl_registry_bind(registry, name, &wl_compositor_interface, 4);
    if (!strcmp(interface, "xdg_wm_base")) shell = wl_registry_bind(registry, name, &shell_interface, 1);
}

static void acknowledge_configure(void *is_configured, struct wl_proxy *xdg_surface, uint32_t serial) {
    wl_proxy_marshal(xdg_surface, 4, serial);
    *(int *)is_configured = 1;
}

static struct wl_surface *create_toplevel(void) {
    static int is_configured;
    static void (*listener[])(void) = {(void (*)(void))acknowledge_configure};
    struct wl_surface *surface = wl_compositor_create_surface(compositor);
    struct wl_proxy *xdg_surface = wl_proxy_marshal_constructor(shell, 2, &xdg_surface_interface, NULL, surface);
    wl_proxy_add_listener(xdg_surface, listener, &is_configured);
    wl_proxy_marshal_constructor(xdg_surface, 1, &toplevel_interface, NULL);
    wl_surface_commit(surface);
    while (!is_configured) CHECK(wl_display_dispatch(connection) >= 0);
    return surface;
}

static void make_current(EGLSurface surface) {
    EGLContext context = eglCreateContext(display, config, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE});
    CHECK(eglMakeCurrent(display, surface, surface, context));
    check_renderer();
}

static void count_frame(void *frame_count, struct wl_callback *callback, uint32_t time) {
    (void)time;
    wl_callback_destroy(callback);
    ++*(int *)frame_count;
}

static void check_visible_window_is_paced(void) {
    static int frame_count;
    static struct wl_callback_listener listener = {count_frame};
    struct wl_surface *surface = create_toplevel();
    EGLSurface egl_surface = eglCreateWindowSurface(display, config, wl_egl_window_create(surface, 40, 30), NULL);
    make_current(egl_surface);
    for (int frame = 0; frame < 12; frame++) {
        int interval = 1 + frame / 8;
        wl_callback_add_listener(wl_surface_frame(surface), &listener, &frame_count);
        draw_pattern(GREEN);
        CHECK(eglSwapInterval(display, interval) && eglSwapBuffers(display, egl_surface));
        /* Every earlier frame has been shown, and with interval 2 this one too. */
        CHECK(wl_display_roundtrip(connection) >= 0 && frame_count >= frame + interval - 1);
    }
}

static int swap_until_window_is_destroyed(void *surface) {
    make_current(surface);
    for (draw_pattern(GREEN); eglSwapBuffers(display, surface); draw_pattern(GREEN)) swap_count++;
    CHECK(eglGetError() == EGL_BAD_NATIVE_WINDOW && eglReleaseThread());
    return 0;
}

/* A surface with no role gets no frame callback. */
static void check_hidden_window_stalls_only_its_thread(void) {
    struct wl_egl_window *window = wl_egl_window_create(wl_compositor_create_surface(compositor), 40, 30);
    EGLSurface surface = eglCreateWindowSurface(display, config, window, NULL);
    thrd_t thread;
    CHECK(thrd_create(&thread, swap_until_window_is_destroyed, surface) == thrd_success);
    while (swap_count == 0) thrd_sleep(&(struct timespec){.tv_nsec = 1000000}, NULL);

    EGLSurface visible_surface = eglGetCurrentSurface(EGL_DRAW);
    CHECK(eglSwapInterval(display, 1));
    for (int frame = 0; frame < 20; frame++) {
        int color = frame % 2 ? RED : GREEN;
        draw_pattern(color);
        CHECK(read_pixel(5, 5) == color && eglSwapBuffers(display, visible_surface));
    }
    CHECK(swap_count == 1);
    wl_egl_window_destroy(window);
    CHECK(thrd_join(thread, NULL) == thrd_success && swap_count == 1);
}

int main(void) {
    connection = wl_display_connect(NULL);
    struct wl_registry_listener listener = {.global = bind_global};
    wl_registry_add_listener(wl_display_get_registry(connection), &listener, NULL);
    CHECK(wl_display_roundtrip(connection) >= 0 && compositor && shell);
    display = eglGetDisplay(connection);
    CHECK(eglInitialize(display, NULL, NULL));
    EGLint count;
    CHECK(eglChooseConfig(display, (EGLint[]){EGL_RED_SIZE, 8, EGL_NONE}, &config, 1, &count) && count == 1);

    check_visible_window_is_paced();
    check_hidden_window_stalls_only_its_thread();
    CHECK(eglReleaseThread() && eglTerminate(display) && wl_display_roundtrip(connection) >= 0);
}
