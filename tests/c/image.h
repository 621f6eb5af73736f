/* EGL contexts and images for the C tests. Include it after check.h. */

#define FUNCTION(type, name) ((type)eglGetProcAddress(#name))

/* Makes a context current, with no window system and no surface. */
static inline EGLDisplay create_headless_context(EGLenum api) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    CHECK(eglInitialize(display, NULL, NULL) && eglBindAPI(api));
    EGLContext context = eglCreateContext(display, NULL, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    CHECK(eglMakeCurrent(display, NULL, NULL, context));
    check_renderer();
    return display;
}

static inline GLuint bind_new_texture(void) {
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    return texture;
}

static inline GLuint create_texture_from_image(EGLImage image) {
    GLuint texture = bind_new_texture();
    CHECK(image);
    FUNCTION(void (*)(GLenum, EGLImage), glEGLImageTargetTexture2DOES)(GL_TEXTURE_2D, image);
    return texture;
}

/* Binds a new framebuffer with `texture` as its color attachment. */
static inline void attach_to_new_framebuffer(GLuint texture) {
    GLuint framebuffer;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    CHECK(glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE && glGetError() == GL_NO_ERROR);
}
