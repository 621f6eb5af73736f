/* EGL images in dma-bufs, on lavapipe. With an argument, /dev/udmabuf appears to exist. */

#define _GNU_SOURCE
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

#include "check.h"
#include "image.h"
#include "mock_dma_buf.h"

enum { IMAGE_SIZE = 64, PITCH = IMAGE_SIZE * 4, XR24 = 0x34325258, AB24 = 0x34324241 };

static EGLDisplay display;

static EGLImage import_dma_buf(EGLAttrib format, int fd, int offset, int pitch, EGLAttrib extra_attribute) {
    EGLAttrib attributes[] = {EGL_WIDTH, IMAGE_SIZE, EGL_HEIGHT, IMAGE_SIZE, EGL_LINUX_DRM_FOURCC_EXT, format,
                        EGL_DMA_BUF_PLANE0_FD_EXT, fd, EGL_DMA_BUF_PLANE0_OFFSET_EXT, offset,
                        EGL_DMA_BUF_PLANE0_PITCH_EXT, pitch, extra_attribute, 0, EGL_NONE};
    return eglCreateImage(display, NULL, EGL_LINUX_DMA_BUF_EXT, NULL, attributes);
}

static uint32_t *map_file(int fd) {
    return mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

static void check_import(void) {
    EGLint count;
    EGLuint64KHR modifier;
    CHECK(FUNCTION(PFNEGLQUERYDMABUFFORMATSEXTPROC, eglQueryDmaBufFormatsEXT)(display, 0, NULL, &count) && count > 4);
    PFNEGLQUERYDMABUFMODIFIERSEXTPROC query_modifiers = (void *)eglGetProcAddress("eglQueryDmaBufModifiersEXT");
    CHECK(query_modifiers(display, XR24, 1, &modifier, NULL, &count) && count == 1 && modifier == 0);

    int fd = memfd_create("image", 0), offset = 4096;
    CHECK(ftruncate(fd, offset + IMAGE_SIZE * PITCH) == 0);
    CHECK(!import_dma_buf(1, fd, 0, PITCH, EGL_NONE) && eglGetError() == EGL_BAD_MATCH);
    CHECK(!import_dma_buf(XR24, -1, 0, PITCH, EGL_NONE) && eglGetError() == EGL_BAD_ACCESS);
    CHECK(!import_dma_buf(XR24, fd, 0, PITCH - 4, EGL_NONE) && eglGetError() == EGL_BAD_ACCESS);
    CHECK(!import_dma_buf(XR24, fd, 2 * offset, PITCH, EGL_NONE) && eglGetError() == EGL_BAD_ACCESS);
    CHECK(!import_dma_buf(XR24, fd, 0, PITCH, EGL_DMA_BUF_PLANE1_PITCH_EXT) && eglGetError() == EGL_BAD_ATTRIBUTE);
    CHECK(!import_dma_buf(XR24, fd, 0, PITCH, EGL_DMA_BUF_PLANE0_MODIFIER_LO_EXT) && eglGetError() == EGL_BAD_PARAMETER);

    uint32_t *pixels = map_file(fd) + offset / 4;
    pixels[IMAGE_SIZE + 2] = RED;
    EGLImage image = import_dma_buf(XR24, fd, offset, PITCH, EGL_NONE);
    CHECK(close(fd) == 0);
    attach_to_new_framebuffer(create_texture_from_image(image));
    CHECK(eglDestroyImage(display, image) && read_pixel(2, 1) == RED && read_pixel(3, 1) == 0);
    pixels[IMAGE_SIZE + 3] = GREEN;
    CHECK(read_pixel(3, 1) == GREEN);
    draw_pattern(RED);
    glFinish();
    CHECK((pixels[0] & 0xffffff) == BLUE && (pixels[IMAGE_SIZE] & 0xffffff) == RED);
    puts("imported");
}

/* On an AMD device, a buffer of the GPU's own kernel driver may be tiled, unless its modifier says otherwise. */
static void check_implicit_modifier(void) {
    const char *settings = getenv("VITRIOL_TEST_DEVICE");
    int is_amd = settings && strstr(settings, "vendorID=0x1002");
    int fd = memfd_create("image", 0);
    CHECK(ftruncate(fd, IMAGE_SIZE * PITCH) == 0);
    exporter_name = "videobuf2_vmalloc";
    CHECK(import_dma_buf(XR24, fd, 0, PITCH, EGL_NONE));
    exporter_name = "drm";
    EGLImage image = import_dma_buf(XR24, fd, 0, PITCH, EGL_NONE);
    CHECK((image == EGL_NO_IMAGE) == is_amd && eglGetError() == (is_amd ? EGL_BAD_MATCH : EGL_SUCCESS));
    EGLAttrib linear[] = {EGL_WIDTH, IMAGE_SIZE, EGL_HEIGHT, IMAGE_SIZE, EGL_LINUX_DRM_FOURCC_EXT, XR24,
                          EGL_DMA_BUF_PLANE0_FD_EXT, fd, EGL_DMA_BUF_PLANE0_OFFSET_EXT, 0, EGL_DMA_BUF_PLANE0_PITCH_EXT, PITCH,
                          EGL_DMA_BUF_PLANE0_MODIFIER_LO_EXT, 0, EGL_DMA_BUF_PLANE0_MODIFIER_HI_EXT, 0, EGL_NONE};
    CHECK(eglCreateImage(display, NULL, EGL_LINUX_DMA_BUF_EXT, NULL, linear));
    exporter_name = NULL;
}

static int produce_pixel(void *pixel) {
    thrd_sleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    *(uint32_t *)pixel = GREEN;
    return eventfd_write(fenced.fence, 1);
}

static void check_implicit_fences(void) {
    int fd = memfd_create("image", 0);
    struct stat status;
    CHECK(ftruncate(fd, IMAGE_SIZE * PITCH) == 0 && fstat(fd, &status) == 0);
    uint32_t *pixels = map_file(fd);
    attach_to_new_framebuffer(create_texture_from_image(import_dma_buf(XR24, fd, 0, PITCH, EGL_NONE)));
    glFinish();
    fenced.fence = eventfd(0, 0);
    fenced.inode = status.st_ino;

    thrd_t producer;
    CHECK(thrd_create(&producer, produce_pixel, pixels) == thrd_success);
    CHECK(read_pixel(0, 0) == GREEN && thrd_join(producer, NULL) == thrd_success);
    CHECK(fenced.imported_flags == (has_udmabuf ? DMA_BUF_SYNC_READ : 0));

    /* After a flush, another process finds either a fence or the finished image. */
    clear_to_color(RED);
    glFlush();
    CHECK(has_udmabuf ? fenced.imported_flags == DMA_BUF_SYNC_WRITE : (pixels[0] & 0xffffff) == RED);
}

static void check_export_of_imported_image(void) {
    int fd = memfd_create("image", 0), exported_fd, pitch, offset;
    CHECK(ftruncate(fd, 4096 + IMAGE_SIZE * PITCH) == 0);
    map_file(fd)[1024] = GREEN;
    EGLImage image = import_dma_buf(XR24, fd, 4096, PITCH, EGL_NONE);
    CHECK(FUNCTION(PFNEGLEXPORTDMABUFIMAGEMESAPROC, eglExportDMABUFImageMESA)(display, image, &exported_fd, &pitch, &offset));
    CHECK(exported_fd != fd && pitch == PITCH && offset == 4096 && map_file(exported_fd)[1024] == GREEN);
}

static void check_export(EGLenum target, GLuint name) {
    EGLImage image = eglCreateImage(display, eglGetCurrentContext(), target, (EGLClientBuffer)(size_t)name, NULL);
    int format, planes, fd, pitch, offset;
    CHECK(FUNCTION(PFNEGLEXPORTDMABUFIMAGEQUERYMESAPROC, eglExportDMABUFImageQueryMESA)(display, image, &format, &planes, NULL));
    CHECK(format == AB24 && planes == 1);
    CHECK(FUNCTION(PFNEGLEXPORTDMABUFIMAGEMESAPROC, eglExportDMABUFImageMESA)(display, image, &fd, &pitch, &offset));
    glFinish();
    uint32_t *pixels = map_file(fd) + offset / 4;
    CHECK(pixels[pitch / 4] == 0xff00ff00);
    clear_to_color(RED);
    glFinish();
    CHECK(pixels[0] == 0xff0000ff);
    attach_to_new_framebuffer(create_texture_from_image(import_dma_buf(format, fd, offset, pitch, EGL_NONE)));
    CHECK(read_pixel(5, 5) == RED);
}

int main(int count, char **arguments) {
    (void)arguments;
    has_udmabuf = count > 1;
    display = create_headless_context(EGL_OPENGL_ES_API);
    const char *extensions = eglQueryString(display, EGL_EXTENSIONS);
    CHECK(strstr(extensions, "EGL_EXT_image_dma_buf_import"));
    check_import();
    check_implicit_modifier();
    check_implicit_fences();
    if (!strstr(extensions, "EGL_MESA_image_dma_buf_export")) return 0;

    GLuint texture = bind_new_texture(), renderbuffer;
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, IMAGE_SIZE, IMAGE_SIZE, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    attach_to_new_framebuffer(texture);
    draw_pattern(GREEN);
    check_export(EGL_GL_TEXTURE_2D, texture);

    glGenRenderbuffers(1, &renderbuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, IMAGE_SIZE, IMAGE_SIZE);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
    draw_pattern(GREEN);
    check_export(EGL_GL_RENDERBUFFER, renderbuffer);
    check_export_of_imported_image();
    puts("exported");
}
