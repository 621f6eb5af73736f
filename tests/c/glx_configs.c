/* Floating-point GLX configs, and the SGIX forms of configs and pbuffers. */

#include <GL/glx.h>

#include "check.h"
#include "window.h"

#define FUNCTION(type, name) ((type)glXGetProcAddress((const GLubyte *)#name))

static Display *x;
static int last_error;

static int record_error(Display *display, XErrorEvent *event) {
    (void)display;
    last_error = event->error_code;
    return 0;
}

static int take_error(void) {
    XSync(x, False);
    int error = last_error;
    last_error = Success;
    return error;
}

static int get_config_attribute(GLXFBConfig config, int name) {
    int value;
    CHECK(FUNCTION(PFNGLXGETFBCONFIGATTRIBSGIXPROC, glXGetFBConfigAttribSGIX)(x, config, name, &value) == Success);
    return value;
}

static unsigned query_pbuffer(GLXPbuffer pbuffer, int name) {
    unsigned value = ~0u;
    FUNCTION(PFNGLXQUERYGLXPBUFFERSGIXPROC, glXQueryGLXPbufferSGIX)(x, pbuffer, name, &value);
    return value;
}

/* Each object comes from an SGIX command and goes to a core command, so libglvnd must know its vendor. */
static void check_sgix_commands(void) {
    PFNGLXCHOOSEFBCONFIGSGIXPROC choose_configs = FUNCTION(PFNGLXCHOOSEFBCONFIGSGIXPROC, glXChooseFBConfigSGIX);
    int count, total_count;
    int attributes[] = {GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT | GLX_PIXMAP_BIT, GLX_DOUBLEBUFFER, True, GLX_OPTIMAL_PBUFFER_WIDTH_SGIX, 9, None};
    GLXFBConfig *configs = choose_configs(x, 0, attributes, &count);
    CHECK(configs && get_config_attribute(configs[0], GLX_OPTIMAL_PBUFFER_WIDTH_SGIX) == 0);
    GLXFBConfig config = configs[0];
    CHECK(glXGetVisualFromFBConfig(x, config));
    XVisualInfo *visual = FUNCTION(PFNGLXGETVISUALFROMFBCONFIGSGIXPROC, glXGetVisualFromFBConfigSGIX)(x, config);
    CHECK(FUNCTION(PFNGLXGETFBCONFIGFROMVISUALSGIXPROC, glXGetFBConfigFromVisualSGIX)(x, visual) == config);
    CHECK(choose_configs(x, 0, NULL, &count) && glXGetFBConfigs(x, 0, &total_count) && count == total_count);

    GLXContext context = FUNCTION(PFNGLXCREATECONTEXTWITHCONFIGSGIXPROC, glXCreateContextWithConfigSGIX)(x, config, GLX_RGBA_TYPE, NULL, True);
    PFNGLXCREATEGLXPBUFFERSGIXPROC create_pbuffer = FUNCTION(PFNGLXCREATEGLXPBUFFERSGIXPROC, glXCreateGLXPbufferSGIX);
    CHECK(!create_pbuffer(x, config, ~0u, 1, NULL) && take_error() == BadAlloc);
    GLXPbuffer pbuffer = create_pbuffer(x, config, 7, 9, (int[]){GLX_PRESERVED_CONTENTS, False, None});
    CHECK(query_pbuffer(pbuffer, GLX_WIDTH) == 7 && query_pbuffer(pbuffer, GLX_HEIGHT) == 9);
    CHECK(query_pbuffer(pbuffer, GLX_PRESERVED_CONTENTS) == False);
    unsigned long mask = 0;
    FUNCTION(PFNGLXSELECTEVENTSGIXPROC, glXSelectEventSGIX)(x, pbuffer, GLX_BUFFER_CLOBBER_MASK_SGIX);
    FUNCTION(PFNGLXGETSELECTEDEVENTSGIXPROC, glXGetSelectedEventSGIX)(x, pbuffer, &mask);
    CHECK(mask == GLX_BUFFER_CLOBBER_MASK_SGIX && glXMakeCurrent(x, pbuffer, context));
    check_renderer();
    clear_to_color(RED);
    glXSwapBuffers(x, pbuffer);
    clear_to_color(GREEN);
    CHECK(read_pixel(6, 8) == GREEN);
    glReadBuffer(GL_FRONT);
    CHECK(read_pixel(6, 8) == RED);

    Pixmap pixmap = XCreatePixmap(x, DefaultRootWindow(x), 8, 8, visual->depth);
    GLXPixmap drawable = FUNCTION(PFNGLXCREATEGLXPIXMAPWITHCONFIGSGIXPROC, glXCreateGLXPixmapWithConfigSGIX)(x, config, pixmap);
    CHECK(glXMakeCurrent(x, drawable, context));
    draw_pattern(GREEN);
    glXWaitGL();
    CHECK(wait_for_pattern(x, pixmap, 8, GREEN) && glXMakeCurrent(x, None, NULL));
    glXDestroyGLXPixmap(x, drawable);
    glXDestroyContext(x, context);
    FUNCTION(PFNGLXDESTROYGLXPBUFFERSGIXPROC, glXDestroyGLXPbufferSGIX)(x, pbuffer);
    CHECK(take_error() == Success && query_pbuffer(pbuffer, GLX_WIDTH) == ~0u);
    take_error();
}

static void check_float_config(int render_bit, int render_type, int red_size, int samples, const float expected[4]) {
    int count, value;
    int attributes[] = {GLX_RENDER_TYPE, render_bit, GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, GLX_SAMPLES, samples, None};
    GLXFBConfig *configs = glXChooseFBConfig(x, 0, attributes, &count);
    for (; count && get_config_attribute(*configs, GLX_RED_SIZE) != red_size; count--) configs++;
    CHECK(count > 0 && !glXGetVisualFromFBConfig(x, *configs) && !get_config_attribute(*configs, GLX_X_RENDERABLE));
    CHECK(!glXCreateNewContext(x, *configs, GLX_RGBA_TYPE, NULL, True) && take_error() == BadMatch);
    CHECK(!glXCreateWindow(x, *configs, DefaultRootWindow(x), NULL) && take_error() == BadMatch);
    GLXContext context = glXCreateNewContext(x, *configs, render_type, NULL, True);
    CHECK(glXQueryContext(x, context, GLX_RENDER_TYPE, &value) == Success && value == render_type);
    GLXPbuffer pbuffer = glXCreatePbuffer(x, *configs, (int[]){GLX_PBUFFER_WIDTH, 4, GLX_PBUFFER_HEIGHT, 4, None});
    CHECK(glXMakeCurrent(x, pbuffer, context));
    glGetIntegerv(GL_RGBA_FLOAT_MODE_ARB, &value);
    CHECK(value == GL_TRUE);

    float pixel[4];
    FUNCTION(PFNGLCLAMPCOLORPROC, glClampColor)(GL_CLAMP_VERTEX_COLOR, GL_FALSE);
    glColor4f(2.5, -3, 0.25, 8);
    glRectf(-1, -1, 1, 1);
    glReadPixels(1, 1, 1, 1, GL_RGBA, GL_FLOAT, pixel);
    CHECK(memcmp(pixel, expected, sizeof pixel) == 0);
}

/* A program that does not ask for floating-point configs gets none, or gets them last. */
static void check_fixed_point_precedence(void) {
    int count;
    GLXFBConfig *configs = glXChooseFBConfig(x, 0, (int[]){GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, GLX_RED_SIZE, 1, None}, &count);
    for (int index = 0; index < count; index++) CHECK(get_config_attribute(configs[index], GLX_RENDER_TYPE) == GLX_RGBA_BIT);
    int any_type[] = {GLX_RENDER_TYPE, GLX_DONT_CARE, GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, GLX_RED_SIZE, 1, None}, total_count;
    GLXFBConfig *all_configs = glXChooseFBConfig(x, 0, any_type, &total_count);
    CHECK(total_count > count && memcmp(all_configs, configs, count * sizeof *configs) == 0);
    CHECK(!glXCreateNewContext(x, configs[0], GLX_RGBA_FLOAT_TYPE_ARB, NULL, True) && take_error() == BadMatch);
}

int main(void) {
    x = XOpenDisplay(NULL);
    XSetErrorHandler(record_error);
    check_sgix_commands();
    check_fixed_point_precedence();
    check_float_config(GLX_RGBA_FLOAT_BIT_ARB, GLX_RGBA_FLOAT_TYPE_ARB, 16, 4, (float[]){2.5, -3, 0.25, 8});
    check_float_config(GLX_RGBA_FLOAT_BIT_ARB, GLX_RGBA_FLOAT_TYPE_ARB, 32, 0, (float[]){2.5, -3, 0.25, 8});
    check_float_config(GLX_RGBA_UNSIGNED_FLOAT_BIT_EXT, GLX_RGBA_UNSIGNED_FLOAT_TYPE_EXT, 11, 0, (float[]){2.5, 0, 0.25, 1});
    CHECK(take_error() == Success);
    XCloseDisplay(x);
}
