/* Assertions and drawing helpers for the C tests. Include this after a GL header. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))

enum { RED = 0xff0000, GREEN = 0x00ff00, BLUE = 0x0000ff };

static inline void check_renderer(void) {
    CHECK(strncmp((const char *)glGetString(GL_RENDERER), "Vitriol", 7) == 0);
}

static inline void clear_to_color(int color) {
    glClearColor(color == RED, color == GREEN, color == BLUE, 1);
    glClear(GL_COLOR_BUFFER_BIT);
}

static inline int read_pixel(int x, int y) {
    GLubyte color[4] = {0};
    glReadPixels(x, y, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, color);
    return color[0] << 16 | color[1] << 8 | color[2];
}

/* Fills the drawable with `color`, except for its bottom row, which is blue. */
static inline void draw_pattern(int color) {
    clear_to_color(color);
    glEnable(GL_SCISSOR_TEST);
    glScissor(0, 0, 4096, 1);
    clear_to_color(BLUE);
    glDisable(GL_SCISSOR_TEST);
}
