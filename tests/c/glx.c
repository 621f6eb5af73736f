/* GLX windows, pixmaps, fonts and errors. */

#include <GL/glx.h>

#include "check.h"
#include "window.h"

static int last_error;

static int record_error(Display *display, XErrorEvent *event) {
    (void)display;
    last_error = event->error_code;
    return 0;
}

static void check_window(Display *x, Window window) {
    draw_pattern(RED);
    glXSwapBuffers(x, window);
    CHECK(wait_for_pattern(x, window, 50, RED));

    XResizeWindow(x, window, 301, 301);
    glViewport(0, 0, 301, 301);
    draw_pattern(GREEN);
    glXSwapBuffers(x, window);
    CHECK(wait_for_pattern(x, window, 301, GREEN));

    glDrawBuffer(GL_FRONT);
    draw_pattern(RED);
    glFlush();
    CHECK(wait_for_pattern(x, window, 301, RED));
    glDrawBuffer(GL_BACK);

    XUnmapWindow(x, window);
    for (int frame = 0; frame < 8; frame++) glXSwapBuffers(x, window);
    XMapWindow(x, window);
    draw_pattern(GREEN);
    glXSwapBuffers(x, window);
    CHECK(wait_for_pattern(x, window, 301, GREEN));
}

static void check_font(Display *x) {
    glXUseXFont(XLoadFont(x, "fixed"), 'L', 1, 1);
    clear_to_color(RED);
    glColor3f(0, 1, 0);
    glRasterPos2f(-1, -1);
    glCallList(1);
    GLubyte green[16][8];
    glReadPixels(0, 0, 8, 16, GL_GREEN, GL_UNSIGNED_BYTE, green);
    CHECK(green[0][0] && green[0][3] && green[6][0] && !green[6][3]);
}

static void check_pixmap(Display *x, XVisualInfo *visual, GLXContext context) {
    Pixmap pixmap = XCreatePixmap(x, DefaultRootWindow(x), 20, 20, visual->depth);
    GLXPixmap drawable = glXCreateGLXPixmap(x, visual, pixmap);
    CHECK(glXMakeCurrent(x, drawable, context));
    draw_pattern(RED);
    glXWaitGL();
    CHECK(wait_for_pattern(x, pixmap, 20, RED));

    fill_top_rows(x, pixmap, 1, GREEN);
    glXWaitX();
    CHECK(read_pixel(0, 19) == GREEN);
    glXDestroyGLXPixmap(x, drawable);
}

static void check_copy(Display *x, XVisualInfo *visual, Window window, GLXContext source) {
    GLXContext copy = glXCreateContext(x, visual, NULL, True);
    glClearColor(0, 0, 1, 1);
    glDepthFunc(GL_GREATER);
    glXCopyContext(x, source, copy, GL_ALL_ATTRIB_BITS & ~GL_DEPTH_BUFFER_BIT);
    CHECK(glXMakeCurrent(x, window, copy));
    GLfloat values[4];
    glGetFloatv(GL_COLOR_CLEAR_VALUE, values);
    CHECK(values[2] == 1);
    glGetFloatv(GL_DEPTH_FUNC, values);
    CHECK(values[0] == GL_LESS);
}

int main(void) {
    Display *x = XOpenDisplay(NULL);
    XSetErrorHandler(record_error);
    XVisualInfo *visual = glXChooseVisual(x, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, GLX_DEPTH_SIZE, 1, None});
    CHECK(visual && visual->depth == 24);
    Window window = open_window(x, visual, 50);
    GLXContext context = glXCreateContext(x, visual, NULL, True);
    CHECK(glXMakeCurrent(x, window, context) && glXGetCurrentDrawable() == window);
    check_renderer();

    check_window(x, window);
    check_font(x);
    check_copy(x, visual, window, context);
    check_pixmap(x, visual, context);

    int first_error;
    CHECK(glXQueryExtension(x, &first_error, NULL) && glXMakeCurrent(x, window, context));
    glSelectBuffer(1, &(GLuint){0});
    glRenderMode(GL_SELECT);
    CHECK(!glXMakeCurrent(x, None, NULL) && last_error == first_error + 1 /* GLXBadContextState */);
    glRenderMode(GL_RENDER);

    last_error = 0;
    XDestroyWindow(x, window);
    draw_pattern(GREEN);
    glXSwapBuffers(x, window);
    XSync(x, False);
    /* The driver may or may not have detected the destroyed window before that swap. */
    CHECK(last_error == 0 || last_error == first_error + 2 /* GLXBadDrawable */);
    CHECK(glGetError() == GL_NO_ERROR);
    last_error = 0;
    XSetErrorHandler(NULL);
    glXSwapBuffers(x, window);
    XSetErrorHandler(record_error);
    glXSwapBuffers(x, window);
    CHECK(last_error == first_error + 2 /* GLXBadDrawable */);

    last_error = 0;
    Window destroyed_window = open_window(x, visual, 1);
    XDestroyWindow(x, destroyed_window);
    CHECK(!glXMakeCurrent(x, destroyed_window, context) && last_error == first_error + 2 /* GLXBadDrawable */);
    /* Programs close the display, and exit, with a context still current. */
    XCloseDisplay(x);
}
