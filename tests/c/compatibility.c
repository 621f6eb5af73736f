/* Prints `NAME=VALUE` lines for the behavior that options change. With the argument `wait`, it then presents five
 * frames and waits for a signal. */

#define _GNU_SOURCE
#define GL_GLEXT_PROTOTYPES
#include <GL/glx.h>
#include <unistd.h>

#include "check.h"
#include "window.h"

static int x_error_count;

static int count_x_error(Display *display, XErrorEvent *event) {
    (void)display, (void)event;
    return ++x_error_count;
}

static GLuint link_fragment_shader(const char *source) {
    GLuint shader = glCreateShader(GL_FRAGMENT_SHADER), program = glCreateProgram();
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
    glLinkProgram(program);
    return program;
}

static unsigned get_swap_interval(Display *display, Window window) {
    unsigned interval = 0;
    glXQueryDrawable(display, window, GLX_SWAP_INTERVAL_EXT, &interval);
    return interval;
}

int main(int argc, char **argv) {
    Display *display = XOpenDisplay(NULL);
    XVisualInfo *visual = glXChooseVisual(display, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None});
    Window window = open_window(display, visual, 16);
    CHECK(glXMakeCurrent(display, window, glXCreateContext(display, visual, NULL, True)));
    printf("vendor=%s\nrenderer=%s\nversion=%.3s\n", glGetString(GL_VENDOR), glGetString(GL_RENDERER),
           glGetString(GL_VERSION));
    if (argc > 1 && strcmp(argv[1], "wait") == 0) {
        for (int frame = 0; frame < 5; frame++) glXSwapBuffers(display, window);
        puts("waiting");
        fflush(stdout);
        for (;;) pause();
    }
    const char *extensions = (const char *)glGetString(GL_EXTENSIONS);
    printf("has_1998_extension=%d\n", strstr(extensions, "GL_ARB_multitexture ") != NULL);
    printf("has_2013_extension=%d\n", strstr(extensions, "GL_ARB_buffer_storage ") != NULL);

    GLint is_linked = 0;
    glGetProgramiv(link_fragment_shader("void main() { gl_FragColor = vec4(0.5) * 2; }"), GL_LINK_STATUS, &is_linked);
    link_fragment_shader("void main() { gl_FragColor = vec4(0.5) * 3; }");
    printf("links_invalid_shader=%d\n", is_linked);
    GLuint program = link_fragment_shader("uniform vec4 u[4]; void main() { gl_FragColor = u[1]; }");
    printf("has_unused_element=%d\n", glGetUniformLocation(program, "u[3]") >= 0);

    printf("default_interval=%u\n", get_swap_interval(display, window));
    ((PFNGLXSWAPINTERVALEXTPROC)glXGetProcAddress((const GLubyte *)"glXSwapIntervalEXT"))(display, window, 0);
    printf("interval_after_0=%u\n", get_swap_interval(display, window));

    XSetErrorHandler(count_x_error);
    glXDestroyWindow(display, window);
    XSync(display, False);
    printf("x_error_count=%d\n", x_error_count);
}
