/* Renders to a large window and to 1920x1080 textures, and names each on standard error before it is created. */

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl31.h>

#include "check.h"
#include "window.h"

static GLuint clear_new_texture(const char *name, GLenum format, GLenum attachment) {
    GLuint texture, framebuffer;
    fprintf(stderr, "creating %s\n", name);
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, format, 1920, 1080);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, attachment, GL_TEXTURE_2D, texture, 0);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    glFinish();
    CHECK(glGetError() == GL_NO_ERROR);
    return texture;
}

/* Storage access promotes a texture to an image that cannot declare a feedback loop. */
static void promote_texture(GLuint texture) {
    const char *source = "#version 310 es\nlayout(local_size_x = 1) in; layout(rgba8) writeonly uniform highp image2D image;"
                         "void main() { imageStore(image, ivec2(0), vec4(1)); }";
    fprintf(stderr, "creating promoted texture\n");
    glUseProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source));
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_WRITE_ONLY, GL_RGBA8);
    glDispatchCompute(1, 1, 1);
    glFinish();
    CHECK(glGetError() == GL_NO_ERROR);
}

int main(void) {
    Display *x = XOpenDisplay(NULL);
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_X11_KHR, x, NULL);
    CHECK(eglInitialize(display, NULL, NULL));
    EGLConfig config;
    EGLint count, visual_id;
    CHECK(eglChooseConfig(display, (EGLint[]){EGL_RED_SIZE, 8, EGL_DEPTH_SIZE, 24, EGL_NONE}, &config, 1, &count) && count == 1);
    CHECK(eglGetConfigAttrib(display, config, EGL_NATIVE_VISUAL_ID, &visual_id));
    XVisualInfo *visual = XGetVisualInfo(x, VisualIDMask, &(XVisualInfo){.visualid = visual_id}, &count);
    EGLSurface surface = eglCreateWindowSurface(display, config, open_window(x, visual, 1080), NULL);
    EGLContext context = eglCreateContext(display, config, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});

    fprintf(stderr, "creating window\n");
    CHECK(eglMakeCurrent(display, surface, surface, context));
    CHECK(strstr((const char *)glGetString(GL_RENDERER), "RADV"));
    draw_pattern(GREEN);
    CHECK(eglSwapBuffers(display, surface));

    promote_texture(clear_new_texture("color texture", GL_RGBA8, GL_COLOR_ATTACHMENT0));
    clear_new_texture("depth texture", GL_DEPTH_COMPONENT32F, GL_DEPTH_ATTACHMENT);
    clear_new_texture("depth and stencil texture", GL_DEPTH24_STENCIL8, GL_DEPTH_STENCIL_ATTACHMENT);
}
