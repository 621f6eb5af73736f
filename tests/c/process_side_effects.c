/* Checks that the driver preserves signal handlers, the signal mask and the floating-point mode. */

#define _GNU_SOURCE
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <dirent.h>
#include <fenv.h>
#include <signal.h>
#include <unistd.h>

#include "check.h"

static void handle_signal(int number) {
    (void)number;
}

static void draw_frame(void) {
    const char *sources[] = {"attribute vec4 p; void main() { gl_Position = p; gl_PointSize = 1.0 / 3.0 + 1.0 / 0.0; }",
                             "void main() { gl_FragColor = vec4(1.0); }", "not a shader"};
    GLuint program = glCreateProgram();
    for (int index = 0; index < 3; index++) {
        GLuint shader = glCreateShader(index ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, &sources[index], NULL);
        glCompileShader(shader);
        if (index < 2) glAttachShader(program, shader);
    }
    glLinkProgram(program);
    glUseProgram(program);
    glDrawArrays(GL_POINTS, 0, 1);
    draw_pattern(GREEN);
    glFinish();
    CHECK(glGetError() == GL_NO_ERROR);
    glEnable(0);
    CHECK(glGetError() == GL_INVALID_ENUM);
}

/* Driver threads must block asynchronous signals, or the application's handlers could run on them. */
static int count_checked_threads(void) {
    int count = 0;
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *thread; (thread = readdir(threads));) {
        char path[300], status[4096] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/status", thread->d_name);
        FILE *file = fopen(path, "r");
        if (!file) continue;
        int is_driver_thread = fread(status, 1, sizeof status - 1, file) > 0 && strstr(status, "Name:\tvitriol-");
        fclose(file);
        unsigned long long blocked;
        if (!is_driver_thread || sscanf(strstr(status, "SigBlk:"), "SigBlk: %llx", &blocked) != 1) continue;
        CHECK(blocked >> (SIGINT - 1) & 1 && blocked >> (SIGALRM - 1) & 1 && !(blocked >> (SIGSEGV - 1) & 1));
        count++;
    }
    closedir(threads);
    return count;
}

int main(void) {
    struct sigaction action;
    for (int number = 1; number < 32; number++) signal(number, number == SIGSEGV || number == SIGABRT ? SIG_DFL : handle_signal);
    CHECK(fesetround(FE_TOWARDZERO) == 0);
    femode_t modes[2] = {0};
    sigset_t masks[2] = {0};
    fegetmode(&modes[0]);
    sigprocmask(SIG_BLOCK, NULL, &masks[0]);

    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    CHECK(eglInitialize(display, NULL, NULL));
    EGLConfig config;
    EGLint count, config_attributes[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_NONE};
    CHECK(eglChooseConfig(display, config_attributes, &config, 1, &count) && count == 1);
    EGLSurface surface = eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, 8, EGL_HEIGHT, 8, EGL_NONE});
    EGLContext context = eglCreateContext(display, config, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE});
    CHECK(eglMakeCurrent(display, surface, surface, context));
    check_renderer();
    draw_frame();

    fegetmode(&modes[1]);
#if defined __x86_64__ || defined __i386__
    /* The low six MXCSR bits are exception flags, not modes. */
    modes[0].__mxcsr &= ~0x3f, modes[1].__mxcsr &= ~0x3f;
#endif
    sigprocmask(SIG_BLOCK, NULL, &masks[1]);
    CHECK(memcmp(&modes[0], &modes[1], sizeof modes[0]) == 0 && memcmp(&masks[0], &masks[1], sizeof masks[0]) == 0);
    for (int number = 1; number < 32; number++) {
        CHECK(sigaction(number, NULL, &action) == 0);
        int is_handled = number != SIGSEGV && number != SIGABRT && number != SIGKILL && number != SIGSTOP;
        CHECK(action.sa_handler == (is_handled ? handle_signal : SIG_DFL));
    }
    /* A thread sets its name when it first runs. The test's timeout bounds this wait. */
    while (count_checked_threads() == 0) usleep(1000);
}
