/* YUV dma-bufs as external textures, on lavapipe. With an argument, /dev/udmabuf appears to exist. */

#define _GNU_SOURCE
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>
#include <GLES2/gl2ext.h>

#include "check.h"
#include "image.h"
#include "mock_dma_buf.h"

/* Without modifiers, lavapipe needs its own pitch, which is 64 for each of these planes. */
enum { IMAGE_SIZE = 8, PITCH = 64, PLANE_SIZE = 4096 };

typedef struct {
    const char *code;
    int bytes_per_sample, subsampling[2];
    /* Of Y, U and V. `first` and `step` count samples within a row. */
    struct {
        int plane, first, step;
    } components[3];
} Format;

static const Format formats[] = {
    {"NV12", 1, {2, 2}, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}}, {"P010", 2, {2, 2}, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}},
    {"P012", 2, {2, 2}, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}}, {"P016", 2, {2, 2}, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}},
    {"NV21", 1, {2, 2}, {{0, 0, 1}, {1, 1, 2}, {1, 0, 2}}}, {"NV16", 1, {2, 1}, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}},
    {"NV24", 1, {1, 1}, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}}, {"YU12", 1, {2, 2}, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    {"YV12", 1, {2, 2}, {{0, 0, 1}, {2, 0, 1}, {1, 0, 1}}}, {"YU16", 1, {2, 1}, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    {"YU24", 1, {1, 1}, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}}, {"YUYV", 1, {2, 1}, {{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}},
    {"YVYU", 1, {2, 1}, {{0, 0, 2}, {0, 3, 4}, {0, 1, 4}}}, {"UYVY", 1, {2, 1}, {{0, 1, 2}, {0, 0, 4}, {0, 2, 4}}},
    {"VYUY", 1, {2, 1}, {{0, 1, 2}, {0, 2, 4}, {0, 0, 4}}}, {"XYUV", 1, {1, 1}, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}}},
    {"AYUV", 1, {1, 1}, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}}}, {"Y210", 2, {2, 1}, {{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}},
    {"Y212", 2, {2, 1}, {{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}}, {"Y216", 2, {2, 1}, {{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}},
    {"Y412", 2, {1, 1}, {{0, 1, 4}, {0, 0, 4}, {0, 2, 4}}}, {"Y416", 2, {1, 1}, {{0, 1, 4}, {0, 0, 4}, {0, 2, 4}}},
};
static const Format *const nv12 = &formats[0], *const p010 = &formats[1];

/* Colors in BT.601 with the narrow range. */
static const int yuv_red[3] = {81, 90, 240}, yuv_green[3] = {145, 54, 34}, yuv_blue[3] = {41, 240, 110};

static EGLDisplay display;
static int file;
static unsigned char *memory;

/* Fills the pixels from (`left`, `top`) to the last one. A 16-bit sample gets the value in its high byte. */
static void fill_pixels(const Format *format, int left, int top, const int yuv[3]) {
    for (int index = 0; index < 3; index++)
        for (int y = top; y < IMAGE_SIZE; y++)
            for (int x = left; x < IMAGE_SIZE; x++) {
                int column = index ? x / format->subsampling[0] : x, row = index ? y / format->subsampling[1] : y;
                int sample = format->components[index].first + column * format->components[index].step;
                unsigned char *bytes = memory + format->components[index].plane * PLANE_SIZE + row * PITCH + sample * format->bytes_per_sample;
                bytes[0] = 0;
                bytes[format->bytes_per_sample - 1] = yuv[index];
            }
}

/* `extra_attributes` ends with EGL_NONE, and overrides the other attributes. */
static EGLImage import_image(const Format *format, const EGLAttrib *extra_attributes) {
    EGLAttrib attributes[64] = {EGL_WIDTH, IMAGE_SIZE, EGL_HEIGHT, IMAGE_SIZE, EGL_LINUX_DRM_FOURCC_EXT, *(const EGLint *)format->code};
    EGLAttrib *end = attributes + 6;
    for (int plane = 0; plane <= format->components[1].plane || plane <= format->components[2].plane; plane++) {
        EGLAttrib values[] = {file, plane * PLANE_SIZE, PITCH};
        for (int index = 0; index < 3; index++) {
            *end++ = EGL_DMA_BUF_PLANE0_FD_EXT + 3 * plane + index;
            *end++ = values[index];
        }
    }
    do *end++ = *extra_attributes;
    while (*extra_attributes++ != EGL_NONE);
    return eglCreateImage(display, NULL, EGL_LINUX_DMA_BUF_EXT, NULL, attributes);
}

static GLenum set_texture_image(GLenum target, EGLImage image) {
    CHECK(image);
    FUNCTION(void (*)(GLenum, EGLImage), glEGLImageTargetTexture2DOES)(target, image);
    CHECK(eglDestroyImage(display, image));
    return glGetError();
}

static void draw_texture(GLenum filter) {
    glTexParameteri(GL_TEXTURE_EXTERNAL_OES, GL_TEXTURE_MAG_FILTER, filter);
    glTexParameteri(GL_TEXTURE_EXTERNAL_OES, GL_TEXTURE_MIN_FILTER, filter);
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

static void draw_image(const Format *format, const EGLAttrib *hints, GLenum filter) {
    CHECK(set_texture_image(GL_TEXTURE_EXTERNAL_OES, import_image(format, hints)) == GL_NO_ERROR);
    draw_texture(filter);
}

/* 8-bit YUV represents an RGB color with an error of at most 2. */
static int has_pixel(int x, int y, int expected) {
    int actual = read_pixel(x, y), is_near = 1;
    for (int shift = 0; shift < 24; shift += 8) is_near &= abs((actual >> shift & 255) - (expected >> shift & 255)) <= 2;
    if (!is_near) fprintf(stderr, "pixel (%d, %d) is %06x, expected %06x\n", x, y, actual, expected);
    return is_near;
}

static void use_external_texture_program(void) {
    const char *sources[] = {
        "#version 300 es\nvoid main() { gl_Position = vec4((gl_VertexID & 1) * 4 - 1, (gl_VertexID & 2) * 2 - 1, 0, 1); }",
        "#version 300 es\n#extension GL_OES_EGL_image_external_essl3 : require\n"
        "uniform highp samplerExternalOES image; out highp vec4 color;\n"
        "void main() { color = texture(image, gl_FragCoord.xy / vec2(textureSize(image, 0))); }",
    };
    GLuint program = glCreateProgram();
    for (int index = 0; index < 2; index++) {
        GLuint shader = glCreateShader(index ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, &sources[index], NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    glUseProgram(program);
    CHECK(glGetError() == GL_NO_ERROR);
}

static void check_format(const Format *format) {
    EGLuint64KHR modifier;
    EGLBoolean is_external_only;
    EGLint count;
    PFNEGLQUERYDMABUFMODIFIERSEXTPROC query_modifiers = (void *)eglGetProcAddress("eglQueryDmaBufModifiersEXT");
    CHECK(query_modifiers(display, *(const EGLint *)format->code, 1, &modifier, &is_external_only, &count) && is_external_only);
    fill_pixels(format, 0, 0, yuv_red);
    fill_pixels(format, 2, 4, yuv_green);
    fill_pixels(format, 6, 6, yuv_blue);
    draw_image(format, (EGLAttrib[]){EGL_NONE}, GL_NEAREST);
    CHECK(has_pixel(1, 4, RED) && has_pixel(2, 3, RED) && has_pixel(2, 4, GREEN) && has_pixel(5, 7, GREEN) && has_pixel(6, 6, BLUE));
}

/* Each case encodes the RGB color (192, 96, 32). */
static void check_color_hints(const Format *format) {
    static const struct {
        EGLAttrib color_space, range;
        int yuv[3];
    } cases[] = {
        {EGL_ITU_REC601_EXT, EGL_YUV_NARROW_RANGE_EXT, {117, 86, 175}}, {EGL_ITU_REC601_EXT, EGL_YUV_FULL_RANGE_EXT, {117, 80, 181}},
        {EGL_ITU_REC709_EXT, EGL_YUV_NARROW_RANGE_EXT, {112, 90, 173}}, {EGL_ITU_REC709_EXT, EGL_YUV_FULL_RANGE_EXT, {112, 85, 179}},
        {EGL_ITU_REC2020_EXT, EGL_YUV_NARROW_RANGE_EXT, {117, 88, 172}}, {EGL_ITU_REC2020_EXT, EGL_YUV_FULL_RANGE_EXT, {117, 83, 179}},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        fill_pixels(format, 0, 0, cases[index].yuv);
        EGLAttrib hints[] = {EGL_YUV_COLOR_SPACE_HINT_EXT, cases[index].color_space, EGL_SAMPLE_RANGE_HINT_EXT, cases[index].range, EGL_NONE};
        draw_image(format, hints, GL_LINEAR);
        CHECK(has_pixel(3, 3, 0xc06020));
    }
}

/* V rises by 64 at column 4, which raises red by 90 and lowers green by 46. */
static void check_chroma_siting(void) {
    fill_pixels(nv12, 0, 0, (int[]){128, 128, 128});
    fill_pixels(nv12, 4, 0, (int[]){128, 128, 192});
    EGLAttrib hints[] = {EGL_SAMPLE_RANGE_HINT_EXT, EGL_YUV_FULL_RANGE_EXT, EGL_YUV_CHROMA_HORIZONTAL_SITING_HINT_EXT, EGL_YUV_CHROMA_SITING_0_5_EXT, EGL_NONE};
    draw_image(nv12, hints, GL_LINEAR);
    CHECK(has_pixel(3, 3, 0x967580) && has_pixel(4, 3, 0xc35e80));
    hints[3] = EGL_YUV_CHROMA_SITING_0_EXT;
    draw_image(nv12, hints, GL_LINEAR);
    CHECK(has_pixel(3, 3, 0xad6980) && has_pixel(4, 3, 0xda5280));
    draw_texture(GL_NEAREST);
    CHECK(has_pixel(3, 3, 0x808080) && has_pixel(4, 3, 0xda5280));
}

/* A decoder reuses its buffers, and a program need not import them again. */
static void check_new_contents_and_odd_size(void) {
    fill_pixels(nv12, 0, 0, yuv_red);
    draw_image(nv12, (EGLAttrib[]){EGL_WIDTH, 7, EGL_HEIGHT, 7, EGL_NONE}, GL_NEAREST);
    CHECK(has_pixel(6, 6, RED));
    fill_pixels(nv12, 6, 6, yuv_blue);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    CHECK(has_pixel(6, 6, BLUE) && has_pixel(5, 6, RED) && has_pixel(6, 5, RED));
}

static void check_packed_10_bit_format_with_alpha(void) {
    *(uint32_t *)memory = 1u << 30 | yuv_green[2] << 22 | yuv_green[0] << 12 | yuv_green[1] << 2;
    draw_image(&(Format){.code = "Y410"}, (EGLAttrib[]){EGL_NONE}, GL_NEAREST);
    GLubyte pixel[4];
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    CHECK(has_pixel(0, 0, GREEN) && pixel[3] == 85);
}

static void check_planes_in_separate_files(void) {
    int chroma_file = memfd_create("chroma", 0);
    fill_pixels(nv12, 0, 0, yuv_green);
    CHECK(write(chroma_file, memory + PLANE_SIZE, PLANE_SIZE) == PLANE_SIZE);
    memset(memory + PLANE_SIZE, 0, PLANE_SIZE);
    draw_image(nv12, (EGLAttrib[]){EGL_DMA_BUF_PLANE1_FD_EXT, chroma_file, EGL_DMA_BUF_PLANE1_OFFSET_EXT, 0, EGL_NONE}, GL_NEAREST);
    CHECK(close(chroma_file) == 0 && has_pixel(3, 3, GREEN));
}

static void check_export(void) {
    EGLImage image = import_image(nv12, (EGLAttrib[]){EGL_NONE});
    int fourcc, plane_count, fds[2], pitches[2], offsets[2];
    CHECK(FUNCTION(PFNEGLEXPORTDMABUFIMAGEQUERYMESAPROC, eglExportDMABUFImageQueryMESA)(display, image, &fourcc, &plane_count, NULL));
    CHECK(memcmp(&fourcc, "NV12", 4) == 0 && plane_count == 2);
    CHECK(FUNCTION(PFNEGLEXPORTDMABUFIMAGEMESAPROC, eglExportDMABUFImageMESA)(display, image, fds, pitches, offsets));
    CHECK(pitches[1] == PITCH && offsets[0] == 0 && offsets[1] == PLANE_SIZE && close(fds[0]) == 0 && close(fds[1]) == 0);
}

static void check_errors(void) {
    CHECK(!import_image(nv12, (EGLAttrib[]){EGL_DMA_BUF_PLANE2_FD_EXT, file, EGL_NONE}) && eglGetError() == EGL_BAD_ATTRIBUTE);
    CHECK(!import_image(nv12, (EGLAttrib[]){EGL_DMA_BUF_PLANE1_PITCH_EXT, 6, EGL_NONE}) && eglGetError() == EGL_BAD_ACCESS);
    CHECK(!import_image(nv12, (EGLAttrib[]){EGL_DMA_BUF_PLANE1_OFFSET_EXT, 3 * PLANE_SIZE, EGL_NONE}) && eglGetError() == EGL_BAD_ACCESS);
    CHECK(!import_image(nv12, (EGLAttrib[]){EGL_LINUX_DRM_FOURCC_EXT, *(const EGLint *)"YU12", EGL_NONE}) && eglGetError() == EGL_BAD_PARAMETER);
    bind_new_texture();
    CHECK(set_texture_image(GL_TEXTURE_2D, import_image(nv12, (EGLAttrib[]){EGL_NONE})) == GL_INVALID_OPERATION);
    GLuint renderbuffer;
    glGenRenderbuffers(1, &renderbuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    FUNCTION(void (*)(GLenum, EGLImage), glEGLImageTargetRenderbufferStorageOES)(GL_RENDERBUFFER, import_image(nv12, (EGLAttrib[]){EGL_NONE}));
    CHECK(glGetError() == GL_INVALID_OPERATION);
}

int main(int count, char **arguments) {
    (void)arguments;
    has_udmabuf = count > 1;
    display = create_headless_context(EGL_OPENGL_ES_API);
    file = memfd_create("image", 0);
    CHECK(ftruncate(file, 3 * PLANE_SIZE) == 0);
    memory = mmap(NULL, 3 * PLANE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    GLuint target = bind_new_texture(), texture;
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, IMAGE_SIZE, IMAGE_SIZE);
    attach_to_new_framebuffer(target);
    glViewport(0, 0, IMAGE_SIZE, IMAGE_SIZE);
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_EXTERNAL_OES, texture);
    use_external_texture_program();

    for (size_t index = 0; index < sizeof formats / sizeof *formats; index++) check_format(&formats[index]);
    check_color_hints(nv12);
    check_color_hints(p010);
    check_chroma_siting();
    check_new_contents_and_odd_size();
    check_planes_in_separate_files();
    check_packed_10_bit_format_with_alpha();
    if (has_udmabuf) check_export();
    check_errors();
}
