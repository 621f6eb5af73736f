/* Mock dma-bufs for lavapipe, which only maps a dma-buf, so a memfd serves as one. Include this after check.h.
 *
 * Lavapipe supports modifiers, export and sync files only if /dev/udmabuf exists. With `has_udmabuf`, this mocks that
 * device, and the sync file requests of dma-bufs. Without it, the kernel appears to have only poll() for their fences. */

#include <errno.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/udmabuf.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

static int has_udmabuf;
/* If set, the exporter that the kernel appears to report for every file descriptor. */
static const char *exporter_name;

/* The one dma-buf that has an implicit fence. An eventfd serves as that fence. */
static struct {
    ino_t inode;
    int fence;
    /* The flags of the last fence that the driver has added. */
    unsigned imported_flags;
} fenced;

static int is_fenced(int fd) {
    struct stat status;
    return fenced.inode && fstat(fd, &status) == 0 && status.st_ino == fenced.inode;
}

int open64(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    if (exporter_name && strstr(path, "/proc/self/fdinfo/")) {
        int fd = memfd_create("fdinfo", 0);
        dprintf(fd, "pos:\t0\nsize:\t16384\nexp_name:\t%s\n", exporter_name);
        lseek(fd, 0, SEEK_SET);
        return fd;
    }
    if (strcmp(path, "/dev/udmabuf") != 0) return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    return has_udmabuf ? memfd_create("udmabuf", 0) : (errno = ENOENT, -1);
}

int open(const char *path, int flags, ...) __attribute__((alias("open64")));

int ioctl(int fd, unsigned long request, void *argument) {
    if ((unsigned)request == UDMABUF_CREATE) return dup(((struct udmabuf_create *)argument)->memfd);
    if (has_udmabuf && (unsigned)request == DMA_BUF_IOCTL_EXPORT_SYNC_FILE) {
        ((struct dma_buf_export_sync_file *)argument)->fd = is_fenced(fd) ? dup(fenced.fence) : eventfd(1, 0);
        return 0;
    }
    if (has_udmabuf && (unsigned)request == DMA_BUF_IOCTL_IMPORT_SYNC_FILE) {
        struct dma_buf_import_sync_file *import = argument;
        CHECK(fcntl(import->fd, F_GETFD) >= 0);
        if (is_fenced(fd)) fenced.imported_flags = import->flags;
        return 0;
    }
    return syscall(SYS_ioctl, fd, request, argument);
}

int poll(struct pollfd *requests, nfds_t count, int timeout_ms) {
    struct pollfd fence_request = {fenced.fence, POLLIN, 0};
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000};
    return ppoll(count == 1 && is_fenced(requests->fd) ? &fence_request : requests, count, timeout_ms < 0 ? NULL : &timeout, NULL);
}
