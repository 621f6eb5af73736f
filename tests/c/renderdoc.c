/* Captures one frame through RenderDoc's in-application API. It runs under `renderdoccmd capture`. */

#define _GNU_SOURCE
#include <GL/glx.h>
#include <dlfcn.h>

#include "check.h"
#include "window.h"

/* The indices of functions in version 1.1.2 of the API. */
enum { API_VERSION = 10102, GET_NUM_CAPTURES = 13, START_FRAME_CAPTURE = 19, END_FRAME_CAPTURE = 21 };

int main(void) {
    void **api = NULL;
    int (*get_api)(int, void ***) = dlsym(RTLD_DEFAULT, "RENDERDOC_GetAPI");
    CHECK(get_api && get_api(API_VERSION, &api));

    Display *display = XOpenDisplay(NULL);
    int config_count = 0;
    GLXFBConfig *configs = glXChooseFBConfig(display, 0, (int[]){GLX_DOUBLEBUFFER, True, None}, &config_count);
    CHECK(config_count > 0);
    Window window = open_window(display, glXGetVisualFromFBConfig(display, configs[0]), 16);
    PFNGLXCREATECONTEXTATTRIBSARBPROC create_context =
        (void *)glXGetProcAddress((const GLubyte *)"glXCreateContextAttribsARB");
    int attributes[] = {GLX_CONTEXT_MAJOR_VERSION_ARB, 3, GLX_CONTEXT_MINOR_VERSION_ARB, 3, None};
    CHECK(glXMakeCurrent(display, window, create_context(display, configs[0], NULL, True, attributes)));
    check_renderer();
    CHECK(strcmp(getenv("ENABLE_VULKAN_RENDERDOC_CAPTURE"), "1") == 0);

    ((void (*)(void *, void *))api[START_FRAME_CAPTURE])(NULL, NULL);
    draw_pattern(GREEN);
    CHECK(((unsigned (*)(void *, void *))api[END_FRAME_CAPTURE])(NULL, NULL));
    printf("captures: %u\n", ((unsigned (*)(void))api[GET_NUM_CAPTURES])());
}
