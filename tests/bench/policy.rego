# The benchmark's rival: an admission policy that gives the Solr review the same hook, grace period
# and label as lameduck does. It reads one setting and no shell, so it has less to do.
package system

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": response,
}

pod := input.request.object

delay := to_number(trim_suffix(pod.metadata.annotations["lameduck.io/delay"], "s"))

response := {
	"uid": input.request.uid,
	"allowed": true,
	"patchType": "JSONPatch",
	"patch": base64.encode(json.marshal(array.concat(hooks, pod_fields))),
} if {
	input.request.operation == "CREATE"
	count(hooks) > 0
} else := {"uid": input.request.uid, "allowed": true}

hooks := [operation |
	some index, container in pod.spec.containers
	operation := hook(sprintf("/spec/containers/%d/lifecycle", [index]), container)
]

hook(path, container) := {"op": "add", "path": path, "value": {"preStop": {"sleep": {"seconds": delay}}}} if {
	not container.lifecycle
} else := {
	"op": "add",
	"path": concat("", [path, "/preStop/exec/command"]),
	"value": array.concat(["/bin/sh", "-c", sprintf("trap 'exec \"$@\"' EXIT\nPATH=$PATH:/usr/bin:/bin sleep %d", [delay]), "lameduck"], argv),
} if {
	argv := container.lifecycle.preStop.exec.command
	not "lameduck" in argv
}

pod_fields := [
	{"op": "add", "path": "/spec/terminationGracePeriodSeconds", "value": pod.spec.terminationGracePeriodSeconds + delay},
	{"op": "add", "path": "/metadata/labels/lameduck.io~1managed", "value": "true"},
	{"op": "add", "path": "/metadata/annotations/lameduck.io~1status", "value": json.marshal({"v": 1, "delay": delay})},
]
