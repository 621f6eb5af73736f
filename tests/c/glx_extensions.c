/* Each kind of GLX config, pbuffers, and the extensions. */

#include <GL/glx.h>
#include <xcb/glx.h>

#include "check.h"
#include "window.h"

#define FUNCTION(type, name) ((type)glXGetProcAddress((const GLubyte *)#name))

static Display *x;

static GLXFBConfig choose_config(int name, int value) {
    int count;
    GLXFBConfig *configs = glXChooseFBConfig(x, 0, (int[]){GLX_DOUBLEBUFFER, True, GLX_RED_SIZE, 8, name, value, None}, &count);
    CHECK(configs);
    return configs[0];
}

static unsigned get_config_attribute(GLXFBConfig config, int name) {
    int value;
    CHECK(glXGetFBConfigAttrib(x, config, name, &value) == Success);
    return value;
}

static GLint get_integer(GLenum name) {
    GLint value = -1;
    glGetIntegerv(name, &value);
    return value;
}

static unsigned query_drawable(GLXDrawable drawable, int name) {
    unsigned value = ~0u;
    glXQueryDrawable(x, drawable, name, &value);
    return value;
}

/* Creates a window, makes it current, and presents one frame. */
static Window create_current_window(GLXFBConfig config) {
    XVisualInfo *visual = glXGetVisualFromFBConfig(x, config);
    Window window = open_window(x, visual, 30);
    GLXWindow drawable = glXCreateWindow(x, config, window, NULL);
    CHECK(glXMakeCurrent(x, drawable, glXCreateContext(x, visual, NULL, True)));
    int id;
    CHECK(glXQueryContext(x, glXGetCurrentContext(), GLX_FBCONFIG_ID, &id) == Success);
    CHECK((unsigned)id == get_config_attribute(config, GLX_FBCONFIG_ID));
    check_renderer();
    draw_pattern(GREEN);
    glXSwapBuffers(x, drawable);
    CHECK(wait_for_pattern(x, window, 30, GREEN));
    return window;
}

static void check_configs(void) {
    create_current_window(choose_config(GLX_SAMPLES, 4));
    CHECK(get_integer(GL_SAMPLES) == 4);
    create_current_window(choose_config(GLX_DOUBLEBUFFER, False));
    CHECK(get_integer(GL_DRAW_BUFFER) == GL_FRONT);

    create_current_window(choose_config(GLX_ACCUM_RED_SIZE, 1));
    glAccum(GL_LOAD, 0.5);
    glAccum(GL_RETURN, 0.4);
    CHECK(read_pixel(5, 5) == 0x003300);
    glClearAccum(0.5, -1, 0, 0);
    glClear(GL_ACCUM_BUFFER_BIT);
    glAccum(GL_ACCUM, 6);
    glAccum(GL_MULT, 2);
    glEnable(GL_SCISSOR_TEST);
    glScissor(4, 4, 2, 2);
    glAccum(GL_ADD, -0.2);
    glDisable(GL_SCISSOR_TEST);
    glAccum(GL_RETURN, 1);
    CHECK(read_pixel(5, 5) == 0xcc3300);
    CHECK(read_pixel(6, 5) == 0xff6600);

    create_current_window(choose_config(GLX_FRAMEBUFFER_SRGB_CAPABLE_ARB, True));
    glEnable(GL_FRAMEBUFFER_SRGB);
    glClearColor(0, 0.5, 0, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    CHECK(abs(read_pixel(5, 5) - 0x00bc00) <= 0x100);

    int count;
    GLXFBConfig *configs = glXChooseFBConfig(x, 0, (int[]){GLX_DOUBLEBUFFER, True, GLX_ALPHA_SIZE, 8, None}, &count);
    for (; glXGetVisualFromFBConfig(x, *configs)->depth != 32; configs++) CHECK(--count);
    Window window = create_current_window(*configs);
    glClearColor(0.2, 0, 0, 0.4);
    glClear(GL_COLOR_BUFFER_BIT);
    glXSwapBuffers(x, window);
    CHECK(wait_for_pixel(x, window, 0, 0, AllPlanes, 0x66330000));
}

/* For each ordinary visual, the config's attributes match those of the server's own GLX. */
static void check_visuals(void) {
    xcb_connection_t *xcb = xcb_connect(NULL, NULL);
    xcb_glx_get_visual_configs_reply_t *reply = xcb_glx_get_visual_configs_reply(xcb, xcb_glx_get_visual_configs(xcb, 0), NULL);
    uint32_t *properties = xcb_glx_get_visual_configs_property_list(reply);
    int count, checked_count = 0;
    GLXFBConfig *configs = glXGetFBConfigs(x, 0, &count);
    for (unsigned remaining = reply->num_visuals; remaining--; properties += reply->num_properties) {
        int is_ordinary = properties[1] == TrueColor && properties[3] == 8 && !properties[7] && properties[11] && properties[14] == 24, match_count = 0;
        for (unsigned offset = 18; offset < reply->num_properties; offset += 2) is_ordinary &= properties[offset] != GLX_SAMPLES || !properties[offset + 1];
        for (int index = 0; is_ordinary && index < count; index++) {
            if (get_config_attribute(configs[index], GLX_VISUAL_ID) != properties[0]) continue;
            CHECK(get_config_attribute(configs[index], GLX_DOUBLEBUFFER) && get_config_attribute(configs[index], GLX_STENCIL_SIZE) == properties[15]);
            match_count++, checked_count++;
        }
        CHECK(match_count == is_ordinary);
    }
    CHECK(checked_count > 1);
}

static void check_pbuffer(void) {
    GLXFBConfig config = choose_config(GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT);
    GLXPbuffer pbuffer = glXCreatePbuffer(x, config, (int[]){GLX_PBUFFER_WIDTH, 7, GLX_PBUFFER_HEIGHT, 9, None});
    int core[] = {GLX_CONTEXT_MAJOR_VERSION_ARB, 3, GLX_CONTEXT_MINOR_VERSION_ARB, 3, None};
    GLXContext context = FUNCTION(PFNGLXCREATECONTEXTATTRIBSARBPROC, glXCreateContextAttribsARB)(x, config, NULL, True, core);
    CHECK(glXMakeContextCurrent(x, pbuffer, pbuffer, context) && query_drawable(pbuffer, GLX_HEIGHT) == 9);
    draw_pattern(RED);
    CHECK(get_integer(GL_CONTEXT_PROFILE_MASK) == GL_CONTEXT_CORE_PROFILE_BIT && read_pixel(6, 8) == RED);
    glXDestroyPbuffer(x, pbuffer);
}

static void check_texture_from_pixmap(void) {
    GLXFBConfig config = choose_config(GLX_BIND_TO_TEXTURE_RGB_EXT, True);
    create_current_window(config);
    Pixmap pixmap = XCreatePixmap(x, DefaultRootWindow(x), 2, 2, 24);
    int texture_attributes[] = {GLX_TEXTURE_FORMAT_EXT, GLX_TEXTURE_FORMAT_RGB_EXT, GLX_TEXTURE_TARGET_EXT, GLX_TEXTURE_2D_EXT, None};
    GLXPixmap drawable = glXCreatePixmap(x, config, pixmap, texture_attributes);
    CHECK(query_drawable(drawable, GLX_Y_INVERTED_EXT) == 1);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glEnable(GL_TEXTURE_2D);
    for (int color = RED; color != BLUE; color >>= 8) {
        fill_top_rows(x, pixmap, 2, BLUE);
        fill_top_rows(x, pixmap, 1, color);
        FUNCTION(PFNGLXBINDTEXIMAGEEXTPROC, glXBindTexImageEXT)(x, drawable, GLX_FRONT_LEFT_EXT, NULL);
        glTexCoord2f(0.25, 0.25);
        glRectf(-1, -1, 1, 1);
        FUNCTION(PFNGLXRELEASETEXIMAGEEXTPROC, glXReleaseTexImageEXT)(x, drawable, GLX_FRONT_LEFT_EXT);
        CHECK(read_pixel(5, 5) == color);
    }
    glXDestroyPixmap(x, drawable);
}

static void check_swaps(void) {
    GLXDrawable drawable = glXGetCurrentDrawable();
    CHECK(query_drawable(drawable, GLX_BACK_BUFFER_AGE_EXT) == 1);
    FUNCTION(PFNGLXSWAPINTERVALEXTPROC, glXSwapIntervalEXT)(x, drawable, 2);
    CHECK(query_drawable(drawable, GLX_SWAP_INTERVAL_EXT) == 2);

    int64_t time, count, swaps, later_time, target;
    CHECK(FUNCTION(PFNGLXGETSYNCVALUESOMLPROC, glXGetSyncValuesOML)(x, drawable, &time, &count, &swaps) && swaps == 1);
    PFNGLXSWAPBUFFERSMSCOMLPROC swap_at = FUNCTION(PFNGLXSWAPBUFFERSMSCOMLPROC, glXSwapBuffersMscOML);
    CHECK(swap_at(x, drawable, target = count + 3, 0, 0) == 2 && swap_at(x, drawable, 0, 2, 2) == -1);
    CHECK(FUNCTION(PFNGLXWAITFORSBCOMLPROC, glXWaitForSbcOML)(x, drawable, 2, &later_time, &count, &swaps));
    CHECK(later_time > time && count >= target && swaps == 2);
    unsigned next;
    CHECK(FUNCTION(PFNGLXWAITVIDEOSYNCSGIPROC, glXWaitVideoSyncSGI)(1, 0, &next) == 0 && next != (unsigned)count);
    XSync(x, False);
    CHECK(XPending(x) == 0);
}

int main(void) {
    x = XOpenDisplay(NULL);
    check_configs();
    check_visuals();
    check_pbuffer();
    check_texture_from_pixmap();
    check_swaps();

    unsigned version[2];
    PFNGLXQUERYRENDERERINTEGERMESAPROC query = FUNCTION(PFNGLXQUERYRENDERERINTEGERMESAPROC, glXQueryRendererIntegerMESA);
    CHECK(query(x, 0, 0, GLX_RENDERER_OPENGL_COMPATIBILITY_PROFILE_VERSION_MESA, version));
    CHECK(version[0] == (unsigned)get_integer(GL_MAJOR_VERSION) && version[1] == (unsigned)get_integer(GL_MINOR_VERSION));
    XCloseDisplay(x);
}
