/* Several threads with a window each, on one connection and in one share group. */

#include <GL/glx.h>

#include "check.h"
#include "window.h"

enum { THREAD_COUNT = 4, IMAGE_SIZE = 40 };

static Display *x;
static Window windows[THREAD_COUNT];
static GLXContext contexts[THREAD_COUNT];

/* Each round, every context moves to another thread and another window. */
static int draw_frames(void *argument) {
    int index = *(int *)argument, round = ((int *)argument)[1], color = (index + round) % 2 ? RED : GREEN;
    CHECK(glXMakeCurrent(x, windows[index], contexts[(index + round) % THREAD_COUNT]));
    check_renderer();
    for (int frame = 0; frame < 10; frame++) {
        draw_pattern(color);
        glXSwapBuffers(x, windows[index]);
    }
    CHECK(wait_for_pattern(x, windows[index], IMAGE_SIZE, color) && glXMakeCurrent(x, None, NULL));
    return 0;
}

int main(void) {
    XInitThreads();
    x = XOpenDisplay(NULL);
    XVisualInfo *visual = glXChooseVisual(x, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None});
    for (int index = 0; index < THREAD_COUNT; index++) {
        windows[index] = open_window(x, visual, IMAGE_SIZE);
        XMoveWindow(x, windows[index], index * IMAGE_SIZE, 0);
        contexts[index] = glXCreateContext(x, visual, contexts[0], True);
    }
    for (int round = 0; round < 3; round++) {
        thrd_t threads[THREAD_COUNT];
        int arguments[THREAD_COUNT][2];
        for (int index = 0; index < THREAD_COUNT; index++) {
            arguments[index][0] = index, arguments[index][1] = round;
            CHECK(thrd_create(&threads[index], draw_frames, arguments[index]) == thrd_success);
        }
        for (int index = 0; index < THREAD_COUNT; index++) thrd_join(threads[index], NULL);
    }
    XCloseDisplay(x);
}
