/* Partial and adaptive swaps. The arguments are those of `install_shim`. */

#include <GL/glx.h>

#include "check.h"
#include "vulkan_intercept.h"
#include "window.h"

#define FUNCTION(type, name) ((type)glXGetProcAddress((const GLubyte *)#name))

enum { WINDOW_SIZE = 30 };

static Display *x;
static VkPresentModeKHR present_mode = VK_PRESENT_MODE_MAX_ENUM_KHR;

WRAPPER(VkResult, CreateSwapchainKHR, VkDevice device, const VkSwapchainCreateInfoKHR *info, const VkAllocationCallbacks *allocator, VkSwapchainKHR *out) {
    present_mode = info->presentMode;
    return real_CreateSwapchainKHR(device, info, allocator, out);
}

static PFN_vkVoidFunction wrap_command(const char *name, PFN_vkVoidFunction real) {
    WRAP(CreateSwapchainKHR)
    return real;
}

static Window create_current_window(int samples) {
    XVisualInfo *visual = glXChooseVisual(x, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, GLX_RED_SIZE, 8, GLX_SAMPLES, samples, None});
    Window window = open_window(x, visual, WINDOW_SIZE);
    CHECK(glXMakeCurrent(x, window, glXCreateContext(x, visual, NULL, True)));
    check_renderer();
    return window;
}

/* Checks the front buffer and the window. `row` counts from the bottom. */
static int has_front_pixel(Window window, int column, int row, int expected) {
    glReadBuffer(GL_FRONT);
    return read_pixel(column, row) == expected && wait_for_pixel(x, window, column, WINDOW_SIZE - 1 - row, 0xffffff, expected);
}

static void check_copy_sub_buffer(int samples) {
    PFNGLXCOPYSUBBUFFERMESAPROC copy_sub_buffer = FUNCTION(PFNGLXCOPYSUBBUFFERMESAPROC, glXCopySubBufferMESA);
    Window window = create_current_window(samples);
    draw_pattern(RED);
    glXSwapBuffers(x, window);
    CHECK(wait_for_pattern(x, window, WINDOW_SIZE, RED));

    /* The scissor test does not apply to the copy. */
    clear_to_color(GREEN);
    glEnable(GL_SCISSOR_TEST);
    copy_sub_buffer(x, window, 4, 2, 3, 5);
    glDisable(GL_SCISSOR_TEST);
    CHECK(has_front_pixel(window, 4, 2, GREEN) && has_front_pixel(window, 6, 6, GREEN));
    CHECK(has_front_pixel(window, 3, 2, RED) && has_front_pixel(window, 7, 6, RED) && has_front_pixel(window, 6, 7, RED));
    CHECK(has_front_pixel(window, 4, 1, RED) && has_front_pixel(window, 4, 0, BLUE));

    clear_to_color(BLUE);
    copy_sub_buffer(x, window, 4, 2, -3, 5);
    copy_sub_buffer(x, window, -5, 20, 0x7fffffff, 0x7fffffff);
    CHECK(has_front_pixel(window, 29, 29, BLUE) && has_front_pixel(window, 0, 20, BLUE));
    CHECK(has_front_pixel(window, 0, 19, RED) && has_front_pixel(window, 4, 2, GREEN));
    XUnmapWindow(x, window);
}

static void check_swap_interval(int interval, unsigned expected_interval, unsigned expected_tearing, VkPresentModeKHR expected_mode) {
    GLXDrawable drawable = glXGetCurrentDrawable();
    unsigned stored_interval, tears;
    FUNCTION(PFNGLXSWAPINTERVALEXTPROC, glXSwapIntervalEXT)(x, drawable, interval);
    glXQueryDrawable(x, drawable, GLX_SWAP_INTERVAL_EXT, &stored_interval);
    glXQueryDrawable(x, drawable, GLX_LATE_SWAPS_TEAR_EXT, &tears);
    CHECK(stored_interval == expected_interval && tears == expected_tearing);
    glXSwapBuffers(x, drawable);
    CHECK(present_mode == expected_mode || strcmp(getenv("VITRIOL_PRESENT"), "copy") == 0);
}

int main(int count, char **arguments) {
    CHECK(count == 3);
    install_shim(arguments + 1);
    x = XOpenDisplay(NULL);
    check_copy_sub_buffer(0);
    check_copy_sub_buffer(4);
    create_current_window(0);
    check_swap_interval(-1, 1, True, VK_PRESENT_MODE_FIFO_RELAXED_KHR);
    check_swap_interval(2, 2, False, VK_PRESENT_MODE_FIFO_KHR);
    check_swap_interval(-0x7fffffff - 1, 4, True, VK_PRESENT_MODE_FIFO_RELAXED_KHR);
    XCloseDisplay(x);
}
