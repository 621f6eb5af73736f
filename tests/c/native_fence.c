/* EGL_ANDROID_native_fence_sync on lavapipe. An eventfd serves as a sync file. */

#define _GNU_SOURCE
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

#include "check.h"
#include "image.h"
#include "mock_dma_buf.h"

enum { IMAGE_SIZE = 64, XR24 = 0x34325258 };

static EGLDisplay display;

static EGLSync create_native_fence(int fd) {
    return eglCreateSync(display, EGL_SYNC_NATIVE_FENCE_ANDROID, (EGLAttrib[]){EGL_SYNC_NATIVE_FENCE_FD_ANDROID, fd, EGL_NONE});
}

static int duplicate_native_fence(EGLSync sync) {
    return FUNCTION(PFNEGLDUPNATIVEFENCEFDANDROIDPROC, eglDupNativeFenceFDANDROID)(display, sync);
}

static EGLAttrib get_sync_attribute(EGLSync sync, EGLint name) {
    EGLAttrib value;
    CHECK(eglGetSyncAttrib(display, sync, name, &value));
    return value;
}

/* Binds a framebuffer in a new dma-buf, and returns its pixels. */
static uint32_t *bind_shared_framebuffer(void) {
    int fd = memfd_create("image", 0), size = IMAGE_SIZE * IMAGE_SIZE * 4;
    CHECK(ftruncate(fd, size) == 0);
    EGLAttrib attributes[] = {EGL_WIDTH, IMAGE_SIZE, EGL_HEIGHT, IMAGE_SIZE, EGL_LINUX_DRM_FOURCC_EXT, XR24, EGL_DMA_BUF_PLANE0_FD_EXT, fd,
                              EGL_DMA_BUF_PLANE0_OFFSET_EXT, 0, EGL_DMA_BUF_PLANE0_PITCH_EXT, IMAGE_SIZE * 4, EGL_NONE};
    attach_to_new_framebuffer(create_texture_from_image(eglCreateImage(display, NULL, EGL_LINUX_DMA_BUF_EXT, NULL, attributes)));
    return mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
}

static void check_export(const uint32_t *pixels) {
    clear_to_color(RED);
    EGLSync sync = create_native_fence(EGL_NO_NATIVE_FENCE_FD_ANDROID);
    CHECK(get_sync_attribute(sync, EGL_SYNC_TYPE) == EGL_SYNC_NATIVE_FENCE_ANDROID);
    CHECK(get_sync_attribute(sync, EGL_SYNC_CONDITION) == EGL_SYNC_PRIOR_COMMANDS_COMPLETE);
    glFlush();
    int fd = duplicate_native_fence(sync);
    CHECK(fd >= 0 && poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1) == 1 && (pixels[0] & 0xffffff) == RED);
    CHECK(eglClientWaitSync(display, sync, 0, EGL_FOREVER) == EGL_CONDITION_SATISFIED);
    CHECK(eglDestroySync(display, sync) && close(fd) == 0);
}

static void check_import(const uint32_t *pixels) {
    int producer_fd = eventfd(0, 0), owned_fd = dup(producer_fd);
    EGLSync sync = create_native_fence(owned_fd);
    CHECK(get_sync_attribute(sync, EGL_SYNC_CONDITION) == EGL_SYNC_NATIVE_FENCE_SIGNALED_ANDROID);
    CHECK(get_sync_attribute(sync, EGL_SYNC_STATUS) == EGL_UNSIGNALED);
    CHECK(eglClientWaitSync(display, sync, 0, 1000) == EGL_TIMEOUT_EXPIRED);
    int duplicate_fd = duplicate_native_fence(sync);
    CHECK(duplicate_fd >= 0 && duplicate_fd != owned_fd && close(duplicate_fd) == 0);

    /* The GPU waits, and this thread does not. */
    CHECK(eglWaitSync(display, sync, 0));
    EGLSync later_sync = eglCreateSync(display, EGL_SYNC_FENCE, NULL);
    CHECK(eglClientWaitSync(display, later_sync, 0, 50000000) == EGL_TIMEOUT_EXPIRED);
    CHECK(eventfd_write(producer_fd, 1) == 0 && eglClientWaitSync(display, sync, 0, EGL_FOREVER) == EGL_CONDITION_SATISFIED);
    clear_to_color(GREEN);
    glFinish();
    CHECK(get_sync_attribute(later_sync, EGL_SYNC_STATUS) == EGL_SIGNALED && (pixels[0] & 0xffffff) == GREEN);
    CHECK(eglDestroySync(display, sync) && fcntl(owned_fd, F_GETFD) < 0);
    CHECK(duplicate_native_fence(later_sync) == EGL_NO_NATIVE_FENCE_FD_ANDROID && eglGetError() == EGL_BAD_PARAMETER);
}

int main(void) {
    has_udmabuf = 1;
    display = create_headless_context(EGL_OPENGL_ES_API);
    if (!strstr(eglQueryString(display, EGL_EXTENSIONS), "EGL_ANDROID_native_fence_sync")) {
        CHECK(!create_native_fence(EGL_NO_NATIVE_FENCE_FD_ANDROID) && eglGetError() == EGL_BAD_PARAMETER);
        return puts("unsupported") < 0;
    }
    const uint32_t *pixels = bind_shared_framebuffer();
    check_export(pixels);
    check_import(pixels);

    CHECK(!create_native_fence(-2) && eglGetError() == EGL_BAD_ATTRIBUTE);
    CHECK(!eglCreateSync(display, EGL_SYNC_NATIVE_FENCE_ANDROID, (EGLAttrib[]){EGL_WIDTH, 0, EGL_NONE}) && eglGetError() == EGL_BAD_ATTRIBUTE);
    /* A failed command leaves the descriptor to the caller. */
    int fd = eventfd(1, 0);
    CHECK(eglMakeCurrent(display, NULL, NULL, NULL) && !create_native_fence(fd) && eglGetError() == EGL_BAD_MATCH && close(fd) == 0);
    puts("supported");
}
