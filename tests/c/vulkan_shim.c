/* A mock libvulkan.so.1 that forwards every lookup to the test that loads it. See tests/src/harness/shim.rs. */

void *(*get_instance_proc_addr)(void *instance, const char *name);

void *vkGetInstanceProcAddr(void *instance, const char *name) {
    return get_instance_proc_addr(instance, name);
}
