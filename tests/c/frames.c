/* Presents five green frames, for tools that wrap a program. */

#include <GL/glx.h>

#include "check.h"
#include "window.h"

enum { IMAGE_SIZE = 200 };

int main(void) {
    Display *x = XOpenDisplay(NULL);
    XVisualInfo *visual = glXChooseVisual(x, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None});
    Window window = open_window(x, visual, IMAGE_SIZE);
    CHECK(glXMakeCurrent(x, window, glXCreateContext(x, visual, NULL, True)));
    check_renderer();
    glViewport(0, 0, IMAGE_SIZE, IMAGE_SIZE);
    for (int frame = 0; frame < 5; frame++) {
        draw_pattern(GREEN);
        glXSwapBuffers(x, window);
    }
    CHECK(wait_for_pattern(x, window, IMAGE_SIZE, GREEN));
    if (XGetPixel(XGetImage(x, window, 30, 30, 1, 1, 0xffffff, ZPixmap), 0, 0) != GREEN)
        puts("something else is drawn on top");
}
