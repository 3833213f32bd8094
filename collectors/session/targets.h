/* The processes whose exit ends a run: COMMAND, which it launches, and those named by --pid. None is ever killed. */
#pragma once

#include "collectors/options/options.h"

struct targets;

/* Checks the pids, and forks COMMAND, which waits before its exec. Call it before any thread or signal mask exists. */
int targets_open(const struct run_options *options, struct targets **out, struct error *err);

/* 0 if there is no COMMAND. */
uint32_t targets_command_pid(const struct targets *targets);

/* Lets COMMAND exec, and fails if it cannot. */
int targets_release(struct targets *targets, struct error *err);

/* Becomes readable when one of them exits. */
int targets_fd(const struct targets *targets);

/* Whether COMMAND, or every --pid, has exited. */
bool targets_have_exited(struct targets *targets);

/* Once every --pid has exited, sentences that say so, which the caller frees. Otherwise NULL. */
char *targets_explain_exit(const struct targets *targets);

/* COMMAND's exit status as a shell gives it; -1 if it is still running, or there is none. */
int targets_command_status(struct targets *targets);

/* Whether COMMAND was released, and has not exited. */
bool targets_command_is_running(struct targets *targets);

/* A COMMAND that was never released exits without running. */
void targets_free(struct targets *targets);
