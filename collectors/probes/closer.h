/* Closes descriptors in parallel, for those whose close waits on the kernel's grace periods. */
#pragma once

struct closer;

struct closer *closer_new(void);

/* Returns at once, unless very many are being closed already. One thread at a time calls it. */
void closer_close(struct closer *closer, int descriptor);

/* Waits until all are closed. */
void closer_free(struct closer *closer);
