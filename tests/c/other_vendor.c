/* Uses Vitriol and then a GBM display of the mock vendor, whose path is the first argument. With a second argument,
 * Vitriol is expected to be unavailable. */

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <dlfcn.h>

#include "check.h"

static int debug_message_count;

static void count_message(EGLenum error, const char *command, EGLint type, EGLLabelKHR thread, EGLLabelKHR object,
                          const char *message) {
    (void)error, (void)command, (void)type, (void)thread, (void)object;
    debug_message_count += strcmp(message, "mock") == 0;
}

static EGLContext make_new_context_current(EGLDisplay display) {
    CHECK(eglInitialize(display, NULL, NULL));
    EGLContext context = eglCreateContext(display, NULL, NULL, NULL);
    CHECK(context && eglMakeCurrent(display, NULL, NULL, context));
    return context;
}

static void check_mock_context(EGLDisplay display) {
    make_new_context_current(display);
    CHECK(strcmp(eglQueryString(display, EGL_VENDOR), "Mock") == 0);
    CHECK(strcmp((const char *)glGetString(GL_RENDERER), "Mock GL") == 0);
}

int main(int argument_count, char **arguments) {
    CHECK(eglBindAPI(EGL_OPENGL_API));
    if (argument_count > 2) {
        check_mock_context(eglGetPlatformDisplay(EGL_PLATFORM_GBM_KHR, NULL, NULL));
        return 0;
    }
    CHECK(strstr(eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS), "EGL_KHR_platform_gbm"));
    PFNEGLUNBINDWAYLANDDISPLAYWLPROC unbind_display = (void *)eglGetProcAddress("eglUnbindWaylandDisplayWL");
    PFNEGLDEBUGMESSAGECONTROLKHRPROC set_debug_control = (void *)eglGetProcAddress("eglDebugMessageControlKHR");
    PFNEGLQUERYDEVICESEXTPROC query_devices = (void *)eglGetProcAddress("eglQueryDevicesEXT");
    EGLint device_count;
    CHECK(set_debug_control(count_message, NULL) == EGL_SUCCESS && query_devices(0, NULL, &device_count));

    EGLDisplay vitriol_display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    EGLContext vitriol_context = make_new_context_current(vitriol_display);
    check_renderer();
    CHECK(!unbind_display(vitriol_display, NULL) && eglGetError() == EGL_BAD_DISPLAY);
    CHECK(!dlopen(arguments[1], RTLD_LAZY | RTLD_NOLOAD));

    EGLDisplay mock_display = eglGetPlatformDisplay(EGL_PLATFORM_GBM_KHR, NULL, NULL);
    check_mock_context(mock_display);
    CHECK(dlopen(arguments[1], RTLD_LAZY | RTLD_NOLOAD));
    CHECK(unbind_display(mock_display, NULL) == 42 && debug_message_count == 1);

    CHECK(eglMakeCurrent(vitriol_display, NULL, NULL, vitriol_context));
    check_renderer();
}
