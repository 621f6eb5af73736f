/* GL_VITRIOL_counters, through its header. */

#include <EGL/egl.h>
#include <GLES2/gl2.h>

#include <GL/vitriol.h>

#include "check.h"

int main(void) {
    EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    CHECK(eglInitialize(display, NULL, NULL));
    EGLConfig config;
    EGLint count, config_attributes[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_NONE};
    CHECK(eglChooseConfig(display, config_attributes, &config, 1, &count) && count == 1);
    EGLSurface surface = eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, 8, EGL_HEIGHT, 8, EGL_NONE});
    EGLContext context = eglCreateContext(display, config, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE});
    CHECK(eglMakeCurrent(display, surface, surface, context));
    check_renderer();
    CHECK(strstr((const char *)glGetString(GL_EXTENSIONS), "GL_VITRIOL_counters"));

    PFNGLGETCOUNTERSVITRIOLPROC get_counters = (PFNGLGETCOUNTERSVITRIOLPROC)eglGetProcAddress("glGetCountersVITRIOL");
    uint64_t before[GL_NUM_COUNTERS_VITRIOL], after[GL_NUM_COUNTERS_VITRIOL + 1] = {[GL_NUM_COUNTERS_VITRIOL] = 1};
    static GLubyte texels[64 * 64 * 4];
    get_counters(GL_NUM_COUNTERS_VITRIOL, before);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 64, 64, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    clear_to_color(GREEN);
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    get_counters(GL_NUM_COUNTERS_VITRIOL + 1, after);

    CHECK(texels[0] == 0 && texels[1] == 255);
    CHECK(after[GL_COUNTER_DRAWS_VITRIOL] == before[GL_COUNTER_DRAWS_VITRIOL]);
    CHECK(after[GL_COUNTER_SUBMITS_VITRIOL] > before[GL_COUNTER_SUBMITS_VITRIOL]);
    CHECK(after[GL_COUNTER_BYTES_UPLOADED_VITRIOL] >= before[GL_COUNTER_BYTES_UPLOADED_VITRIOL] + sizeof texels);
    CHECK(after[GL_COUNTER_BARRIERS_VITRIOL] == before[GL_COUNTER_BARRIERS_VITRIOL] + 1);
    CHECK(after[GL_COUNTER_ATTACHMENT_STORES_VITRIOL] > before[GL_COUNTER_ATTACHMENT_STORES_VITRIOL]);
    CHECK(after[GL_COUNTER_IMAGE_PROMOTIONS_VITRIOL] == 0);
    CHECK(after[GL_NUM_COUNTERS_VITRIOL] == 0);
    get_counters(-1, after);
    CHECK(glGetError() == GL_INVALID_VALUE);
}
