/* A libglvnd EGL vendor with one display, on the GBM platform. The tests install it as libEGL_mesa.so.0. */

#include <GL/gl.h>
#include <glvnd/libeglabi.h>
#include <string.h>

static int display_object, context_object;
static EGLenum bound_api = EGL_OPENGL_ES_API;
static EGLDEBUGPROCKHR debug_callback;

static EGLDisplay get_platform_display(EGLenum platform, void *native, const EGLAttrib *attributes) {
    (void)native, (void)attributes;
    return platform == EGL_PLATFORM_GBM_KHR ? &display_object : EGL_NO_DISPLAY;
}

static EGLBoolean return_true(void) {
    return EGL_TRUE;
}

static EGLint get_error(void) {
    return EGL_BAD_PARAMETER;
}

static EGLBoolean bind_api(EGLenum api) {
    bound_api = api;
    return EGL_TRUE;
}

static EGLint set_debug_control(EGLDEBUGPROCKHR callback) {
    debug_callback = callback;
    return EGL_SUCCESS;
}

static EGLContext create_context(void) {
    if (debug_callback) debug_callback(EGL_SUCCESS, "eglCreateContext", EGL_DEBUG_MSG_INFO_KHR, NULL, NULL, "mock");
    return &context_object;
}

static const char *query_string(EGLDisplay display) {
    return display ? "Mock" : "EGL_MOCK_client_extension";
}

static const char *get_gl_string(void) {
    return bound_api == EGL_OPENGL_API ? "Mock GL" : "Mock ES";
}

static EGLint unbind_display(void) {
    return 42;
}

static void *get_proc_address(const char *name) {
    if (!strcmp(name, "eglGetError")) return get_error;
    if (!strcmp(name, "eglBindAPI")) return bind_api;
    if (!strcmp(name, "eglDebugMessageControlKHR")) return set_debug_control;
    if (!strcmp(name, "eglCreateContext")) return create_context;
    if (!strcmp(name, "eglQueryString")) return query_string;
    if (!strcmp(name, "eglUnbindWaylandDisplayWL")) return unbind_display;
    if (!strcmp(name, "glGetString")) return get_gl_string;
    return !strncmp(name, "egl", 3) ? return_true : NULL;
}

static void *get_dispatch_address(const char *name) {
    (void)name;
    return NULL;
}

static void set_dispatch_index(const char *name, int index) {
    (void)name, (void)index;
}

static EGLBoolean supports_api(EGLenum api) {
    return api != EGL_OPENVG_API;
}

EGLBoolean __egl_Main(uint32_t version, const __EGLapiExports *exports, __EGLvendorInfo *vendor,
                      __EGLapiImports *imports) {
    (void)version, (void)exports, (void)vendor;
    imports->getPlatformDisplay = get_platform_display;
    imports->getSupportsAPI = supports_api;
    imports->getProcAddress = get_proc_address;
    imports->getDispatchAddress = get_dispatch_address;
    imports->setDispatchIndex = set_dispatch_index;
    return EGL_TRUE;
}
