/* The attachments that the render pass before an eglSwapBuffers stores. */

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

#include <GL/vitriol.h>

#include "check.h"
#include "window.h"

static EGLDisplay display;
static EGLSurface surface;

/* Draws and swaps a frame, after invalidating `attachment` unless it is 0. Returns the number of stored attachments. */
static uint64_t count_frame_stores(GLenum attachment) {
    PFNGLGETCOUNTERSVITRIOLPROC get_counters = (PFNGLGETCOUNTERSVITRIOLPROC)eglGetProcAddress("glGetCountersVITRIOL");
    uint64_t before[GL_NUM_COUNTERS_VITRIOL], after[GL_NUM_COUNTERS_VITRIOL];
    get_counters(GL_NUM_COUNTERS_VITRIOL, before);
    glClear(GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT);
    draw_pattern(GREEN);
    glInvalidateFramebuffer(GL_FRAMEBUFFER, attachment != 0, &attachment);
    CHECK(eglSwapBuffers(display, surface));
    get_counters(GL_NUM_COUNTERS_VITRIOL, after);
    CHECK(after[GL_COUNTER_ATTACHMENT_LOADS_VITRIOL] == before[GL_COUNTER_ATTACHMENT_LOADS_VITRIOL]);
    CHECK(read_pixel(0, 0) == BLUE && read_pixel(0, 1) == GREEN);
    CHECK(glGetError() == GL_NO_ERROR);
    return after[GL_COUNTER_ATTACHMENT_STORES_VITRIOL] - before[GL_COUNTER_ATTACHMENT_STORES_VITRIOL];
}

static void check_window(Display *x, EGLint sample_count) {
    EGLConfig config;
    EGLint count, visual_id, age;
    EGLint attributes[] = {EGL_DEPTH_SIZE, 24, EGL_STENCIL_SIZE, 8, EGL_SAMPLES, sample_count, EGL_NONE};
    CHECK(eglChooseConfig(display, attributes, &config, 1, &count) && count == 1);
    CHECK(eglGetConfigAttrib(display, config, EGL_NATIVE_VISUAL_ID, &visual_id));
    XVisualInfo *visual = XGetVisualInfo(x, VisualIDMask, &(XVisualInfo){.visualid = visual_id}, &count);
    surface = eglCreateWindowSurface(display, config, open_window(x, visual, 20), NULL);

    eglBindAPI(EGL_OPENGL_ES_API);
    EGLContext context = eglCreateContext(display, config, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    CHECK(eglMakeCurrent(display, surface, surface, context));
    CHECK(count_frame_stores(0) == 1);
    CHECK(eglQuerySurface(display, surface, EGL_BUFFER_AGE_EXT, &age) && age == 1);
    CHECK(count_frame_stores(0) == 3);
    CHECK(eglSurfaceAttrib(display, surface, EGL_SWAP_BEHAVIOR, EGL_BUFFER_PRESERVED));
    CHECK(count_frame_stores(0) == 3);
    CHECK(eglSurfaceAttrib(display, surface, EGL_SWAP_BEHAVIOR, EGL_BUFFER_DESTROYED));

    eglBindAPI(EGL_OPENGL_API);
    CHECK(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, NULL, NULL)));
    CHECK(count_frame_stores(0) == 3);
    CHECK(count_frame_stores(GL_STENCIL) == 2);
    const GLenum front_left = 0x0400;
    CHECK(count_frame_stores(front_left) == 3);
}

int main(void) {
    Display *x = XOpenDisplay(NULL);
    display = eglGetPlatformDisplay(EGL_PLATFORM_X11_KHR, x, NULL);
    CHECK(eglInitialize(display, NULL, NULL));
    check_window(x, 0);
    check_window(x, 4);
}
