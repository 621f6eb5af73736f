/* X windows for the C tests. Include it after check.h. */

#include <X11/Xlib.h>
#include <X11/Xutil.h>
#include <threads.h>

static inline Window open_window(Display *display, XVisualInfo *visual, int size) {
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes = {.colormap = XCreateColormap(display, root, visual->visual, AllocNone)};
    Window window = XCreateWindow(display, root, 0, 0, size, size, 0, visual->depth, InputOutput, visual->visual,
                                  CWColormap | CWBorderPixel, &attributes);
    XMapWindow(display, window);
    return window;
}

/* Fills the top `row_count` rows of `drawable` with an X request. */
static inline void fill_top_rows(Display *display, Drawable drawable, int row_count, unsigned long color) {
    GC gc = XCreateGC(display, drawable, GCForeground, &(XGCValues){.foreground = color});
    XFillRectangle(display, drawable, gc, 0, 0, 4096, row_count);
    XFreeGC(display, gc);
}

/* Polls for up to 10 s until the pixel equals `expected`, since a swapchain presents on its own thread. */
static inline int wait_for_pixel(Display *display, Drawable drawable, int x, int y, unsigned long planes,
                                 unsigned long expected) {
    for (int attempt = 0; attempt < 1000; attempt++) {
        XImage *image = XGetImage(display, drawable, x, y, 1, 1, planes, ZPixmap);
        int is_expected = XGetPixel(image, 0, 0) == expected;
        XDestroyImage(image);
        if (is_expected) return 1;
        thrd_sleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    return 0;
}

/* Returns true once the server shows the output of `draw_pattern`, with the correct orientation. */
static inline int wait_for_pattern(Display *display, Drawable drawable, int size, unsigned long color) {
    return wait_for_pixel(display, drawable, size - 1, 0, 0xffffff, color) &&
           wait_for_pixel(display, drawable, 0, size - 1, 0xffffff, BLUE);
}
