"""The example operator as kopf's tutorial would have it: its defaults, and the official client."""

import kopf
import kubernetes


@kopf.on.create("example.forestay.io", "greetings")
def greet(name, namespace, spec, meta, patch, **_):
    data = {"text": f"Hello, {spec['name']}!"}
    child = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}
    kopf.adopt(child)
    kubernetes.client.CoreV1Api().create_namespaced_config_map(namespace, child)
    patch.status["observedGeneration"] = meta["generation"]
    patch.status["conditions"] = [{"type": "Ready", "status": "True", "reason": "Done"}]
