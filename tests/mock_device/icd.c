/* A Vulkan driver that forwards to lavapipe, and reports the features, extensions, limits, formats and memory types of
 * another device. It is below the loader and all layers, so the validation layer checks calls against what it reports. */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "settings.h"

#define EXPORT __attribute__((visibility("default")))
/* Defines the wrapper of vkNAME, which calls lavapipe through real_NAME. */
#define WRAPPER(Result, name, ...) \
    static PFN_vk##name real_##name; \
    static Result name(__VA_ARGS__)

WRAPPER(VkResult, EnumerateDeviceExtensionProperties, VkPhysicalDevice device, const char *layer, uint32_t *count, VkExtensionProperties *out) {
    VkExtensionProperties all[512];
    uint32_t all_count = sizeof all / sizeof *all, visible_count = 0;
    VkResult result = real_EnumerateDeviceExtensionProperties(device, layer, &all_count, all);
    if (result != VK_SUCCESS) return result;
    for (uint32_t index = 0; index < all_count; index++)
        if (!is_extension_hidden(all[index].extensionName)) all[visible_count++] = all[index];
    if (has_unified_layouts) all[visible_count++] = (VkExtensionProperties){UNIFIED_LAYOUTS_EXTENSION, 1};
    if (!out || *count > visible_count) *count = visible_count;
    if (out) memcpy(out, all, *count * sizeof *out);
    return *count < visible_count ? VK_INCOMPLETE : VK_SUCCESS;
}

WRAPPER(void, GetPhysicalDeviceFeatures, VkPhysicalDevice device, VkPhysicalDeviceFeatures *out) {
    real_GetPhysicalDeviceFeatures(device, out);
    patch_structure("VkPhysicalDeviceFeatures", out);
}

WRAPPER(void, GetPhysicalDeviceFeatures2, VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *out) {
    real_GetPhysicalDeviceFeatures2(device, out);
    GetPhysicalDeviceFeatures(device, &out->features);
    /* unifiedImageLayouts is the first feature of a structure that is newer than the header. */
    for (VkBaseOutStructure *structure = out->pNext; structure; structure = structure->pNext)
        if (has_unified_layouts && structure->sType == 1000527000) *(VkBool32 *)(structure + 1) = VK_TRUE;
    patch_chain(out->pNext);
}

WRAPPER(void, GetPhysicalDeviceProperties, VkPhysicalDevice device, VkPhysicalDeviceProperties *out) {
    real_GetPhysicalDeviceProperties(device, out);
    patch_structure("VkPhysicalDeviceProperties", out);
    patch_structure("VkPhysicalDeviceLimits", &out->limits);
}

WRAPPER(void, GetPhysicalDeviceProperties2, VkPhysicalDevice device, VkPhysicalDeviceProperties2 *out) {
    real_GetPhysicalDeviceProperties2(device, out);
    GetPhysicalDeviceProperties(device, &out->properties);
    patch_chain(out->pNext);
}

WRAPPER(VkResult, CreateDevice, VkPhysicalDevice device, const VkDeviceCreateInfo *info, const VkAllocationCallbacks *allocator, VkDevice *out) {
    const char *extensions[info->enabledExtensionCount + 1];
    VkDeviceCreateInfo real_info = *info;
    real_info.ppEnabledExtensionNames = extensions;
    real_info.enabledExtensionCount = 0;
    for (uint32_t index = 0; index < info->enabledExtensionCount; index++)
        if (!has_unified_layouts || strcmp(info->ppEnabledExtensionNames[index], UNIFIED_LAYOUTS_EXTENSION) != 0)
            extensions[real_info.enabledExtensionCount++] = info->ppEnabledExtensionNames[index];
    const char *feature = find_enabled_hidden_feature(info);
    if (!feature) return real_CreateDevice(device, &real_info, allocator, out);
    fprintf(stderr, "VITRIOL_TEST_DEVICE: vkCreateDevice enables the hidden feature %s\n", feature);
    return VK_ERROR_FEATURE_NOT_PRESENT;
}

/* Formats */

WRAPPER(void, GetPhysicalDeviceFormatProperties, VkPhysicalDevice device, VkFormat format, VkFormatProperties *out) {
    real_GetPhysicalDeviceFormatProperties(device, format, out);
    VkFormatFeatureFlags mask = ~get_format_restriction(format).features;
    out->linearTilingFeatures &= mask;
    out->optimalTilingFeatures &= mask;
    out->bufferFeatures &= mask;
}

WRAPPER(void, GetPhysicalDeviceFormatProperties2, VkPhysicalDevice device, VkFormat format, VkFormatProperties2 *out) {
    real_GetPhysicalDeviceFormatProperties2(device, format, out);
    GetPhysicalDeviceFormatProperties(device, format, &out->formatProperties);
    VkFormatFeatureFlags2 mask = ~get_format_restriction(format).features;
    for (VkBaseOutStructure *structure = out->pNext; structure; structure = structure->pNext) {
        if (structure->sType != VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3) continue;
        VkFormatProperties3 *properties = (VkFormatProperties3 *)structure;
        properties->linearTilingFeatures &= mask;
        properties->optimalTilingFeatures &= mask;
        properties->bufferFeatures &= mask;
    }
}

static bool is_image_hidden(VkFormat format, VkImageType type, VkImageUsageFlags usage, VkImageCreateFlags flags) {
    static const struct {
        VkImageUsageFlags usage;
        VkFormatFeatureFlags2 feature;
    } requirements[] = {
        {VK_IMAGE_USAGE_TRANSFER_SRC_BIT, VK_FORMAT_FEATURE_TRANSFER_SRC_BIT},
        {VK_IMAGE_USAGE_TRANSFER_DST_BIT, VK_FORMAT_FEATURE_TRANSFER_DST_BIT},
        {VK_IMAGE_USAGE_SAMPLED_BIT, VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT},
        {VK_IMAGE_USAGE_STORAGE_BIT, VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT},
        {VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT},
        {VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT, VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT},
    };
    FormatRestriction restriction = get_format_restriction(format);
    /* With extended usage, the format of a view may provide the usage. */
    if (flags & VK_IMAGE_CREATE_EXTENDED_USAGE_BIT) usage &= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    for (size_t index = 0; index < sizeof requirements / sizeof *requirements; index++)
        if (usage & requirements[index].usage && restriction.features & requirements[index].feature) return true;
    return restriction.image_types >> type & 1;
}

static void patch_sample_counts(VkPhysicalDevice device, VkImageUsageFlags usage, VkImageFormatProperties *out) {
    VkPhysicalDeviceProperties properties;
    GetPhysicalDeviceProperties(device, &properties);
    if (usage & VK_IMAGE_USAGE_STORAGE_BIT) out->sampleCounts &= properties.limits.storageImageSampleCounts;
}

WRAPPER(VkResult, GetPhysicalDeviceImageFormatProperties, VkPhysicalDevice device, VkFormat format, VkImageType type, VkImageTiling tiling,
        VkImageUsageFlags usage, VkImageCreateFlags flags, VkImageFormatProperties *out) {
    if (is_image_hidden(format, type, usage, flags)) return VK_ERROR_FORMAT_NOT_SUPPORTED;
    VkResult result = real_GetPhysicalDeviceImageFormatProperties(device, format, type, tiling, usage, flags, out);
    patch_sample_counts(device, usage, out);
    return result;
}

WRAPPER(VkResult, GetPhysicalDeviceImageFormatProperties2, VkPhysicalDevice device, const VkPhysicalDeviceImageFormatInfo2 *info,
        VkImageFormatProperties2 *out) {
    if (is_image_hidden(info->format, info->type, info->usage, info->flags)) return VK_ERROR_FORMAT_NOT_SUPPORTED;
    VkResult result = real_GetPhysicalDeviceImageFormatProperties2(device, info, out);
    patch_sample_counts(device, info->usage, &out->imageFormatProperties);
    return result;
}

/* Memory. Lavapipe's one memory type backs all of the mock's types. */

WRAPPER(void, GetPhysicalDeviceMemoryProperties, VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties *out) {
    real_GetPhysicalDeviceMemoryProperties(device, out);
    if (mock_memory.memoryTypeCount) *out = mock_memory;
}

WRAPPER(void, GetPhysicalDeviceMemoryProperties2, VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties2 *out) {
    real_GetPhysicalDeviceMemoryProperties2(device, out);
    GetPhysicalDeviceMemoryProperties(device, &out->memoryProperties);
    for (VkBaseOutStructure *structure = out->pNext; structure; structure = structure->pNext) {
        if (structure->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT) continue;
        VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget = (VkPhysicalDeviceMemoryBudgetPropertiesEXT *)structure;
        for (uint32_t heap = 0; heap < mock_memory.memoryHeapCount; heap++) {
            budget->heapBudget[heap] = mock_memory.memoryHeaps[heap].size;
            budget->heapUsage[heap] = 0;
        }
    }
}

WRAPPER(VkResult, AllocateMemory, VkDevice device, const VkMemoryAllocateInfo *info, const VkAllocationCallbacks *allocator, VkDeviceMemory *out) {
    VkMemoryAllocateInfo real_info = *info;
    real_info.memoryTypeIndex = 0;
    return real_AllocateMemory(device, &real_info, allocator, out);
}

static void patch_memory_type_bits(uint32_t *bits) {
    if (mock_memory.memoryTypeCount && *bits) *bits = (1u << mock_memory.memoryTypeCount) - 1;
}

#define REQUIREMENTS_WRAPPER(name, Subject, Requirements, member) \
    WRAPPER(void, name, VkDevice device, Subject subject, Requirements *out) { \
        real_##name(device, subject, out); \
        patch_memory_type_bits(&out->member); \
    }
REQUIREMENTS_WRAPPER(GetBufferMemoryRequirements, VkBuffer, VkMemoryRequirements, memoryTypeBits)
REQUIREMENTS_WRAPPER(GetImageMemoryRequirements, VkImage, VkMemoryRequirements, memoryTypeBits)
REQUIREMENTS_WRAPPER(GetBufferMemoryRequirements2, const VkBufferMemoryRequirementsInfo2 *, VkMemoryRequirements2, memoryRequirements.memoryTypeBits)
REQUIREMENTS_WRAPPER(GetImageMemoryRequirements2, const VkImageMemoryRequirementsInfo2 *, VkMemoryRequirements2, memoryRequirements.memoryTypeBits)
REQUIREMENTS_WRAPPER(GetDeviceBufferMemoryRequirements, const VkDeviceBufferMemoryRequirements *, VkMemoryRequirements2, memoryRequirements.memoryTypeBits)
REQUIREMENTS_WRAPPER(GetDeviceImageMemoryRequirements, const VkDeviceImageMemoryRequirements *, VkMemoryRequirements2, memoryRequirements.memoryTypeBits)

#define IMPORT_WRAPPER(name, Handle, Properties) \
    WRAPPER(VkResult, name, VkDevice device, VkExternalMemoryHandleTypeFlagBits type, Handle handle, Properties *out) { \
        VkResult result = real_##name(device, type, handle, out); \
        patch_memory_type_bits(&out->memoryTypeBits); \
        return result; \
    }
IMPORT_WRAPPER(GetMemoryHostPointerPropertiesEXT, const void *, VkMemoryHostPointerPropertiesEXT)
IMPORT_WRAPPER(GetMemoryFdPropertiesKHR, int, VkMemoryFdPropertiesKHR)

/* The loader interface */

static PFN_vkVoidFunction wrap_command(const char *name, PFN_vkVoidFunction real);

WRAPPER(PFN_vkVoidFunction, GetDeviceProcAddr, VkDevice device, const char *name) {
    return wrap_command(name, real_GetDeviceProcAddr(device, name));
}

static PFN_vkVoidFunction wrap_command(const char *name, PFN_vkVoidFunction real) {
#define WRAP(command) \
    if (real && (strcmp(name, "vk" #command) == 0 || strcmp(name, "vk" #command "KHR") == 0)) { \
        real_##command = (PFN_vk##command)real; \
        return (PFN_vkVoidFunction)command; \
    }
#define WRAP_BOTH(command) WRAP(command) WRAP(command##2)
    WRAP(GetDeviceProcAddr)
    WRAP(CreateDevice)
    WRAP(EnumerateDeviceExtensionProperties)
    WRAP_BOTH(GetPhysicalDeviceFeatures)
    WRAP_BOTH(GetPhysicalDeviceProperties)
    WRAP_BOTH(GetPhysicalDeviceFormatProperties)
    WRAP_BOTH(GetPhysicalDeviceImageFormatProperties)
    WRAP_BOTH(GetPhysicalDeviceMemoryProperties)
    WRAP(AllocateMemory)
    WRAP_BOTH(GetBufferMemoryRequirements)
    WRAP_BOTH(GetImageMemoryRequirements)
    WRAP(GetDeviceBufferMemoryRequirements)
    WRAP(GetDeviceImageMemoryRequirements)
    WRAP(GetMemoryHostPointerPropertiesEXT)
    WRAP(GetMemoryFdPropertiesKHR)
    return real;
}

static void *lavapipe;

__attribute__((constructor)) static void initialize(void) {
    lavapipe = dlopen("libvulkan_lvp.so", RTLD_LAZY);
    if (!lavapipe) {
        fprintf(stderr, "VITRIOL_TEST_DEVICE: %s\n", dlerror());
        abort();
    }
    load_settings();
}

EXPORT VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    /* From version 7, the loader would get this interface's functions from lavapipe through vk_icdGetInstanceProcAddr. */
    if (*version > 6) *version = 6;
    return ((VkResult (*)(uint32_t *))dlsym(lavapipe, __func__))(version);
}

EXPORT PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
    return wrap_command(name, ((PFN_vkGetInstanceProcAddr)dlsym(lavapipe, __func__))(instance, name));
}

EXPORT PFN_vkVoidFunction vk_icdGetPhysicalDeviceProcAddr(VkInstance instance, const char *name) {
    PFN_vkGetInstanceProcAddr get_address = (PFN_vkGetInstanceProcAddr)vk_icdGetInstanceProcAddr(NULL, __func__);
    return wrap_command(name, get_address(instance, name));
}
