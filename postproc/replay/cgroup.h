/* Names cgroups as their operators know them. */
#pragma once

/* "docker:0123456789ab" for a container, "nginx.service" for a systemd unit, else the path. The caller frees it. */
char *cgroup_short_name(const char *path);
