/* Terminates EGL displays and forks. The argument names the case. */

#define _GNU_SOURCE
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <pthread.h>

#include "check.h"
#include "process_state.h"

static EGLDisplay display;
static EGLConfig config;
static EGLContext context;
static EGLSurface surface;
static EGLSync sync_object;

static void initialize_display(void) {
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    CHECK(eglInitialize(display, NULL, NULL));
    EGLint count, attributes[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_NONE};
    CHECK(eglChooseConfig(display, attributes, &config, 1, &count) && count == 1);
}

static void create_context(void) {
    surface = eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, 8, EGL_HEIGHT, 8, EGL_NONE});
    context = eglCreateContext(display, config, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE});
    CHECK(eglMakeCurrent(display, surface, surface, context));
    check_renderer();
    CHECK((sync_object = eglCreateSync(display, EGL_SYNC_FENCE, NULL)));
}

static GLuint link_program(void) {
    const char *sources[] = {"void main() { gl_Position = vec4(0.0, 0.0, 0.0, 1.0); gl_PointSize = 4.0; }",
                             "void main() { gl_FragColor = vec4(0.0, 1.0, 0.0, 1.0); }"};
    GLuint program = glCreateProgram();
    for (int index = 0; index < 2; index++) {
        GLuint shader = glCreateShader(index ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, &sources[index], NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    return program;
}

static void draw_point(void) {
    clear_to_color(RED);
    glUseProgram(link_program());
    glDrawArrays(GL_POINTS, 0, 1);
    glFlush();
}

static void check_drawing(void) {
    draw_point();
    CHECK(read_pixel(4, 4) == GREEN && read_pixel(0, 0) == RED && glGetError() == GL_NO_ERROR);
}

static void run_cycle(void) {
    initialize_display();
    create_context();
    check_drawing();
    CHECK(eglMakeCurrent(display, NULL, NULL, NULL) && eglTerminate(display));
    wait_until_single_threaded();
}

static void test_terminate(void) {
    run_cycle();
    int descriptor_count = count_directory_entries("/proc/self/fd");
    run_cycle();
    CHECK(count_directory_entries("/proc/self/fd") == descriptor_count);

    /* A current context outlives its display, and closes the device when it is released. */
    initialize_display();
    create_context();
    CHECK(eglTerminate(display));
    check_drawing();
    link_program();
    CHECK(eglReleaseThread());
    wait_until_single_threaded();
    pthread_exit(NULL);
}

static void test_fork_after_terminate(void) {
    run_cycle();
    run_in_child(run_cycle);
    run_cycle();
}

static void use_inherited_objects(void) {
    /* libglvnd releases the context only at the first EGL call. */
    glFinish();
    CHECK(read_pixel(4, 4) == 0 && !eglGetCurrentContext());
    CHECK(!eglMakeCurrent(display, surface, surface, context) && eglGetError() == EGL_BAD_CONTEXT);
    CHECK(!eglSwapBuffers(display, surface) && eglGetError() == EGL_BAD_SURFACE);
    CHECK(!eglClientWaitSync(display, sync_object, 0, EGL_FOREVER) && eglGetError() == EGL_BAD_PARAMETER);
    CHECK(!eglDestroyContext(display, context) && eglTerminate(display) && eglReleaseThread());
    wait_until_single_threaded();
}

static void draw_on_inherited_display(void) {
    create_context();
    check_drawing();
}

static void draw_and_fork_again(void) {
    draw_on_inherited_display();
    run_in_child(run_cycle);
    check_drawing();
}

static void do_nothing(void) {}

static void test_fork_with_current_context(void) {
    initialize_display();
    create_context();
    void (*children[])(void) = {do_nothing, use_inherited_objects, draw_and_fork_again};
    for (size_t index = 0; index < sizeof children / sizeof *children; index++) {
        /* A compile and a batch are in progress at the fork. */
        draw_point();
        link_program();
        run_in_child(children[index]);
        CHECK(read_pixel(4, 4) == GREEN);
    }
}

static void fail_to_create_context(void) {
    setenv("VK_ICD_FILENAMES", "/nonexistent", 1);
    CHECK(!eglCreateContext(display, config, NULL, NULL) && eglGetError() == EGL_NOT_INITIALIZED);
    CHECK(!eglInitialize(display, NULL, NULL) && eglGetError() == EGL_NOT_INITIALIZED);
}

static void test_fork_without_vulkan(void) {
    initialize_display();
    run_in_child(fail_to_create_context);
}

int main(int argument_count, char **arguments) {
    CHECK(argument_count == 2);
    if (!strcmp(arguments[1], "terminate")) test_terminate();
    else if (!strcmp(arguments[1], "fork after terminate")) test_fork_after_terminate();
    else if (!strcmp(arguments[1], "fork with current context")) test_fork_with_current_context();
    else if (!strcmp(arguments[1], "fork without Vulkan")) test_fork_without_vulkan();
    else CHECK(!"unknown case");
}
