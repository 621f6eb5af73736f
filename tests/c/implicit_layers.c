/* Prints how the driver creates its Vulkan instance and device on a GPU with two queues. The arguments are those of
 * `install_shim`, and then an environment variable that enables a layer. */

#include <GL/glx.h>

#include "check.h"
#include "vulkan_intercept.h"

static const char *enable_variable;

WRAPPER(VkResult, CreateInstance, const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator, VkInstance *out) {
    printf("enabled: %s\n", getenv(enable_variable));
    return real_CreateInstance(info, allocator, out);
}

WRAPPER(void, GetPhysicalDeviceQueueFamilyProperties, VkPhysicalDevice device, uint32_t *count, VkQueueFamilyProperties *out) {
    real_GetPhysicalDeviceQueueFamilyProperties(device, count, out);
    if (out) out->queueCount = 2;
}

WRAPPER(VkResult, CreateDevice, VkPhysicalDevice device, const VkDeviceCreateInfo *info, const VkAllocationCallbacks *allocator, VkDevice *out) {
    (void)device, (void)allocator, (void)out;
    printf("queues: %u\n", info->pQueueCreateInfos->queueCount);
    /* A layer may add a feature to a copy of these. */
    CHECK(info->pEnabledFeatures && info->pEnabledFeatures->independentBlend);
    return VK_ERROR_INITIALIZATION_FAILED;
}

static PFN_vkVoidFunction wrap_command(const char *name, PFN_vkVoidFunction real) {
    WRAP(CreateInstance)
    WRAP(GetPhysicalDeviceQueueFamilyProperties)
    WRAP(CreateDevice)
    return real;
}

int main(int count, char **arguments) {
    CHECK(count == 4);
    install_shim(arguments + 1);
    enable_variable = arguments[3];
    CHECK(!glXGetFBConfigs(XOpenDisplay(NULL), 0, &count));
    /* The application's own instances still get the layer. */
    CHECK(strcmp(getenv(enable_variable), "1") == 0);
}
