/* Puts one cause into words. The caller frees the text. */
#pragma once

#include "postproc/analyses/tail/chain.h"

/* Words that can follow "it was", or for a party (see is_party) the words of its parent and a comma. */
char *describe_cause(const struct scope *scope, const struct cause *cause);

/* "postgres's UPDATE stock SET n = n + ?" */
char *describe_party(const struct deed *deed);

/* ", called from load (shop.py:9)", or nothing. */
char *describe_call_site(const struct cause *cause);

/* Turns newlines into spaces, so that a name cannot add lines to a finding. Returns `text`. */
char *on_one_line(char *text);

/* A statement, cut to a length that suits a sentence. */
char *describe_statement(const char *statement);
