/* Loads libGL at run time, as toolkits do, and unloads it again; forks; and draws from an exit handler. */

#define _POSIX_C_SOURCE 200809L
#include <GL/glx.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

static void *library;

#define LOADED(name) ((__typeof__(&name))dlsym(library, #name))
#define glClear LOADED(glClear)
#define glClearColor LOADED(glClearColor)
#define glDisable LOADED(glDisable)
#define glEnable LOADED(glEnable)
#define glGetString LOADED(glGetString)
#define glReadPixels LOADED(glReadPixels)
#define glScissor LOADED(glScissor)

#include "check.h"
#include "window.h"

static Display *x;
static Window window;

static void draw_frame(void) {
    draw_pattern(RED);
    LOADED(glXSwapBuffers)(x, window);
    if (!wait_for_pattern(x, window, 30, RED)) _exit(1);
}

static GLXContext load_and_create_context(void) {
    library = dlopen("libGL.so.1", RTLD_NOW);
    x = XOpenDisplay(NULL);
    XVisualInfo *visual = LOADED(glXChooseVisual)(x, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None});
    window = open_window(x, visual, 30);
    GLXContext context = LOADED(glXCreateContext)(x, visual, NULL, True);
    CHECK(LOADED(glXMakeCurrent)(x, window, context));
    check_renderer();
    draw_frame();
    return context;
}

int main(void) {
    for (int round = 0; round < 2; round++) {
        GLXContext context = load_and_create_context();
        CHECK(LOADED(glXMakeCurrent)(x, None, NULL));
        LOADED(glXDestroyContext)(x, context);
        XCloseDisplay(x);
        CHECK(dlclose(library) == 0);
    }

    load_and_create_context();
    pid_t child = fork();
    if (child == 0) _exit(execlp("true", "true", (char *)NULL));
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    draw_frame();
    atexit(draw_frame);
}
