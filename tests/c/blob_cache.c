/* EGL_ANDROID_blob_cache. */

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>

#include "check.h"
#include "image.h"

/* The test only compiles shaders, on the calling thread, so the cache needs one entry and no lock. */
static char stored_key[256], stored_value[4096];
static EGLsizeiANDROID stored_size;
static int write_count;

static void set_blob(const void *key, EGLsizeiANDROID key_size, const void *value, EGLsizeiANDROID size) {
    CHECK(key_size <= 256 && size <= 4096);
    memcpy(stored_key, key, key_size);
    memcpy(stored_value, value, stored_size = size);
    write_count++;
}

static EGLsizeiANDROID get_blob(const void *key, EGLsizeiANDROID key_size, void *value, EGLsizeiANDROID capacity) {
    if (memcmp(key, stored_key, key_size) != 0) return 0;
    if (stored_size <= capacity) memcpy(value, stored_value, stored_size);
    return stored_size;
}

static void compile_shader(const char *source) {
    GLuint shader = glCreateShader(GL_VERTEX_SHADER);
    GLint compiled;
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
    CHECK(compiled);
}

int main(void) {
    EGLDisplay display = create_headless_context(EGL_OPENGL_ES_API);
    FUNCTION(PFNEGLSETBLOBCACHEFUNCSANDROIDPROC, eglSetBlobCacheFuncsANDROID)(display, set_blob, get_blob);
    CHECK(eglGetError() == EGL_SUCCESS);
    compile_shader("void main() {}");
    compile_shader("void main() {}");
    CHECK(write_count == 1);

    stored_value[0] ^= 1;
    compile_shader("void main() {}");
    CHECK(write_count == 2);

    CHECK(eglTerminate(display));
    compile_shader("void main() { }");
    CHECK(write_count == 2);
}
