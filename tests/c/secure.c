/* A preloaded library that emulates a set-uid process: getauxval(AT_SECURE) returns 1. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/auxv.h>

unsigned long getauxval(unsigned long type) {
    return type == AT_SECURE ? 1 : ((__typeof__(&getauxval))dlsym(RTLD_NEXT, "getauxval"))(type);
}
