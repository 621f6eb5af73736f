/* GL_VITRIOL_counters: statistics of the current context since its creation.
 *
 * Include this after <GL/gl.h> or an OpenGL ES header, and get the command from
 * eglGetProcAddress or glXGetProcAddress. */

#ifndef GL_VITRIOL_counters
#define GL_VITRIOL_counters 1

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Indices into the array of counters. */
#define GL_COUNTER_DRAWS_VITRIOL 0             /* Vulkan draws recorded */
#define GL_COUNTER_RENDER_PASSES_VITRIOL 1     /* render passes begun */
#define GL_COUNTER_COMPILES_VITRIOL 2          /* shaders and pipelines whose compilation was started by a draw */
#define GL_COUNTER_WAITS_VITRIOL 3             /* times that the CPU waited for the GPU */
#define GL_COUNTER_BYTES_UPLOADED_VITRIOL 4    /* bytes copied to the device */
#define GL_COUNTER_SUBMITS_VITRIOL 5           /* batches submitted */
#define GL_COUNTER_BARRIERS_VITRIOL 6          /* pipeline barriers between the commands of a batch */
#define GL_COUNTER_ATTACHMENT_LOADS_VITRIOL 7  /* attachments loaded by render passes; depth and stencil count separately */
#define GL_COUNTER_ATTACHMENT_STORES_VITRIOL 8 /* attachments stored by render passes */
#define GL_COUNTER_IMAGE_PROMOTIONS_VITRIOL 9  /* images replaced to support image stores or a view of another format */
#define GL_NUM_COUNTERS_VITRIOL 10

/* Writes the first `count` counters. Counters that the driver does not implement are zero.
 * A negative `count` generates GL_INVALID_VALUE. */
typedef void (*PFNGLGETCOUNTERSVITRIOLPROC)(GLsizei count, uint64_t *values);

#ifdef __cplusplus
}
#endif

#endif
