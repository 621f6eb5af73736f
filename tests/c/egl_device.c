/* The properties of an EGL device. The arguments are those of `install_shim`, and then the minor numbers of the primary
 * node and the render node that the device appears to have. -1 stands for none. */

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

#include "check.h"
#include "image.h"
#include "vulkan_intercept.h"

enum { DEVICE_TYPE = 0x3590, DEVICE_TYPE_CPU = 0x3594 };

static int primary_minor, render_minor;
static VkPhysicalDeviceVulkan11Properties vulkan_properties;

/* Lavapipe lacks the DRM extension, so it replaces one that the driver does not use. */
WRAPPER(VkResult, EnumerateDeviceExtensionProperties, VkPhysicalDevice device, const char *layer, uint32_t *count, VkExtensionProperties *out) {
    VkResult result = real_EnumerateDeviceExtensionProperties(device, layer, count, out);
    for (uint32_t index = 0; out && index < *count; index++)
        if (strcmp(out[index].extensionName, "VK_KHR_maintenance1") == 0) strcpy(out[index].extensionName, "VK_EXT_physical_device_drm");
    return result;
}

WRAPPER(VkResult, CreateDevice, VkPhysicalDevice device, const VkDeviceCreateInfo *info, const VkAllocationCallbacks *allocator, VkDevice *out) {
    const char *names[info->enabledExtensionCount];
    VkDeviceCreateInfo real_info = *info;
    real_info.ppEnabledExtensionNames = names;
    real_info.enabledExtensionCount = 0;
    for (uint32_t index = 0; index < info->enabledExtensionCount; index++)
        if (!strstr(info->ppEnabledExtensionNames[index], "device_drm")) names[real_info.enabledExtensionCount++] = info->ppEnabledExtensionNames[index];
    return real_CreateDevice(device, &real_info, allocator, out);
}

WRAPPER(void, GetPhysicalDeviceProperties2, VkPhysicalDevice device, VkPhysicalDeviceProperties2 *out) {
    VkPhysicalDeviceDrmPropertiesEXT *drm = out->pNext;
    if (drm && drm->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRM_PROPERTIES_EXT) {
        *drm = (VkPhysicalDeviceDrmPropertiesEXT){drm->sType, drm->pNext, primary_minor >= 0, render_minor >= 0, 226, primary_minor, 226, render_minor};
        return;
    }
    real_GetPhysicalDeviceProperties2(device, out);
    for (VkBaseOutStructure *structure = out->pNext; structure; structure = structure->pNext)
        if (structure->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES) vulkan_properties = *(VkPhysicalDeviceVulkan11Properties *)structure;
}

static PFN_vkVoidFunction wrap_command(const char *name, PFN_vkVoidFunction real) {
    WRAP(EnumerateDeviceExtensionProperties)
    WRAP(CreateDevice)
    WRAP(GetPhysicalDeviceProperties2)
    return real;
}

static void print_device_string(EGLDeviceEXT device, EGLint name) {
    const char *string = FUNCTION(PFNEGLQUERYDEVICESTRINGEXTPROC, eglQueryDeviceStringEXT)(device, name);
    printf("%s\n", string ? string : eglGetError() == EGL_SUCCESS ? "none" : "error");
}

int main(int count, char **arguments) {
    CHECK(count == 5);
    install_shim(arguments + 1);
    primary_minor = atoi(arguments[3]);
    render_minor = atoi(arguments[4]);
    EGLDeviceEXT device;
    CHECK(FUNCTION(PFNEGLQUERYDEVICESEXTPROC, eglQueryDevicesEXT)(1, &device, &count) && count == 1);
    print_device_string(device, EGL_DRM_DEVICE_FILE_EXT);
    print_device_string(device, EGL_DRM_RENDER_NODE_FILE_EXT);

    int has_node = primary_minor >= 0 || render_minor >= 0;
    const char *extensions = FUNCTION(PFNEGLQUERYDEVICESTRINGEXTPROC, eglQueryDeviceStringEXT)(device, EGL_EXTENSIONS);
    CHECK(strstr(extensions, "EGL_EXT_device_drm_render_node") && (strstr(extensions, "EGL_EXT_device_drm ") != NULL) == has_node);
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, (EGLAttrib[]){EGL_DRM_MASTER_FD_EXT, 0, EGL_NONE});
    CHECK(has_node ? eglInitialize(display, NULL, NULL) : !display);
    CHECK(display != eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL));

    EGLAttrib type;
    CHECK(FUNCTION(PFNEGLQUERYDEVICEATTRIBEXTPROC, eglQueryDeviceAttribEXT)(device, DEVICE_TYPE, &type) && type == DEVICE_TYPE_CPU);
    PFNEGLQUERYDEVICEBINARYEXTPROC query_binary = FUNCTION(PFNEGLQUERYDEVICEBINARYEXTPROC, eglQueryDeviceBinaryEXT);
    char uuid[VK_UUID_SIZE];
    CHECK(query_binary(device, EGL_DEVICE_UUID_EXT, 0, NULL, &count) && count == VK_UUID_SIZE);
    CHECK(query_binary(device, EGL_DEVICE_UUID_EXT, 99, uuid, &count) && memcmp(uuid, vulkan_properties.deviceUUID, VK_UUID_SIZE) == 0);
    CHECK(query_binary(device, EGL_DRIVER_UUID_EXT, 8, uuid, &count) && count == 8 && memcmp(uuid, vulkan_properties.driverUUID, 8) == 0);
    CHECK(!query_binary(device, EGL_VENDOR, 8, uuid, &count) && eglGetError() == EGL_BAD_ATTRIBUTE);
}
