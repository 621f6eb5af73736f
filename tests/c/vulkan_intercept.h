/* Lets a C test wrap the driver's Vulkan calls, above the loader and its layers. Include this after check.h. */

#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

/* Defines the wrapper of vkNAME, which calls the loader through real_NAME. */
#define WRAPPER(Result, name, ...) \
    static PFN_vk##name real_##name; \
    static Result name(__VA_ARGS__)

#define WRAP(command) \
    if (real && strcmp(name, "vk" #command) == 0) { \
        real_##command = (PFN_vk##command)real; \
        return (PFN_vkVoidFunction)command; \
    }

/* The test defines this, with a WRAP for each of its wrappers. */
static PFN_vkVoidFunction wrap_command(const char *name, PFN_vkVoidFunction real);

WRAPPER(PFN_vkVoidFunction, GetDeviceProcAddr, VkDevice device, const char *name) {
    return wrap_command(name, real_GetDeviceProcAddr(device, name));
}

WRAPPER(PFN_vkVoidFunction, GetInstanceProcAddr, VkInstance instance, const char *name) {
    PFN_vkVoidFunction real = real_GetInstanceProcAddr(instance, name);
    WRAP(GetDeviceProcAddr)
    return wrap_command(name, real);
}

/* `paths` has the library of vulkan_shim.c, and then the Vulkan loader. */
static inline void install_shim(char **paths) {
    void *shim = dlopen(paths[0], RTLD_NOW), *loader = dlopen(paths[1], RTLD_NOW);
    CHECK(shim && loader);
    real_GetInstanceProcAddr = dlsym(loader, "vkGetInstanceProcAddr");
    *(void **)dlsym(shim, "get_instance_proc_addr") = GetInstanceProcAddr;
}
