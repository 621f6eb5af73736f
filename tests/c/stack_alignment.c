/* Calls GLX and GL as old i386 code does, on a stack that is aligned to only 4 bytes. */

#define GL_GLEXT_PROTOTYPES
#include <GL/glx.h>
#include <stdint.h>

#include "check.h"
#include "window.h"

/* Calls `function` with the stack pointer `offset` bytes below a multiple of 16. */
void call_with_stack_offset(void (*function)(void), int offset);
__asm__(".text\n"
        "call_with_stack_offset:\n"
        "push %ebp; mov %esp, %ebp; and $-16, %esp; sub 12(%ebp), %esp; call *8(%ebp); leave; ret");

static int message_count;

static void check_callback_alignment(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
                                     const GLchar *message, const void *data) {
    (void)source, (void)type, (void)id, (void)severity, (void)length, (void)message, (void)data;
    /* The return address and the saved frame pointer lie between the frame and the arguments. */
    CHECK(((uintptr_t)__builtin_frame_address(0) + 8) % 16 == 0);
    message_count++;
}

static Display *draw_in_window(void) {
    Display *display = XOpenDisplay(NULL);
    XVisualInfo *visual = glXChooseVisual(display, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None});
    Window window = open_window(display, visual, 30);
    CHECK(glXMakeCurrent(display, window, glXCreateContext(display, visual, NULL, True)));
    check_renderer();

    glEnable(GL_DEBUG_OUTPUT);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    glDebugMessageCallback(check_callback_alignment, NULL);
    message_count = 0;
    glEnable(GL_FLOAT);
    CHECK(message_count == 1 && glGetError() == GL_INVALID_ENUM);

    /* Each of these arguments takes two words. */
    glLoadIdentity();
    glOrtho(-4, 12, 0, 4, -1, 1);
    GLdouble matrix[16];
    glGetDoublev(GL_MODELVIEW_MATRIX, matrix);
    CHECK(matrix[0] == 0.125 && matrix[5] == 0.5 && matrix[10] == -1 && matrix[12] == -0.5);

    draw_pattern(RED);
    glColor4f(0, 1, 0, 1);
    glRectf(-4, 2, 12, 4);
    glXSwapBuffers(display, window);
    CHECK(wait_for_pattern(display, window, 30, GREEN));
    return display;
}

static void draw_and_close(void) {
    Display *display = draw_in_window();
    CHECK(glXMakeCurrent(display, None, NULL));
    XCloseDisplay(display);
}

static void draw_and_exit(void) {
    draw_in_window();
    exit(0);
}

int main(void) {
    for (int offset = 0; offset < 16; offset += 4) call_with_stack_offset(draw_and_close, offset);
    call_with_stack_offset(draw_and_exit, 4);
}
