/* Forks and thread counts for the C tests. Include it after check.h. */

#include <dirent.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

static inline int count_directory_entries(const char *path) {
    int count = 0;
    DIR *directory = opendir(path);
    for (struct dirent *entry; (entry = readdir(directory));) count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

/* The kernel lists a thread for a moment after it has been joined. The test's timeout bounds this wait. */
static inline void wait_until_single_threaded(void) {
    while (count_directory_entries("/proc/self/task") > 1) thrd_sleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

/* Runs `body` in a forked child, which then runs its exit handlers. */
static inline void run_in_child(void (*body)(void)) {
    pid_t child = fork();
    if (child == 0) body(), exit(0);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}
