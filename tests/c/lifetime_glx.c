/* Forks with a current GLX context, and closes the display. */

#define _GNU_SOURCE
#include <GL/glx.h>

#include "check.h"
#include "process_state.h"
#include "window.h"

static Display *display;
static Window window;
static GLXWindow glx_window;
static GLXContext context;

static void check_swap(int color) {
    draw_pattern(color);
    glXSwapBuffers(display, glx_window);
    CHECK(wait_for_pattern(display, window, 30, color));
}

static void open_display(void) {
    display = XOpenDisplay(NULL);
    int count;
    GLXFBConfig config = *glXChooseFBConfig(display, 0, (int[]){GLX_DOUBLEBUFFER, True, GLX_RED_SIZE, 8, None}, &count);
    window = open_window(display, glXGetVisualFromFBConfig(display, config), 30);
    glx_window = glXCreateWindow(display, config, window, NULL);
    context = glXCreateNewContext(display, config, GLX_RGBA_TYPE, NULL, True);
    CHECK(glXMakeCurrent(display, glx_window, context));
    check_renderer();
}

static void destroy_objects(void) {
    glFinish();
    CHECK(glXMakeCurrent(display, None, NULL));
    glXDestroyContext(display, context);
    glXDestroyWindow(display, glx_window);
}

static void close_display(void) {
    destroy_objects();
    XDestroyWindow(display, window);
    XCloseDisplay(display);
    wait_until_single_threaded();
}

static void run_cycle(void) {
    open_display();
    check_swap(GREEN);
    close_display();
}

int main(void) {
    open_display();
    check_swap(RED);
    run_in_child(destroy_objects);
    run_in_child(run_cycle);
    check_swap(GREEN);
    check_swap(RED);
    close_display();
    run_in_child(run_cycle);
}
