/* libopmeter_analysis: what the command makes of profile files, as a library. It is for the desk
   and for servers, and needs libopmeter. The caller frees each text with free(). */
#ifndef OPMETER_ANALYSIS_H_
#define OPMETER_ANALYSIS_H_

#include "opmeter/status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum opmeter_form { OPMETER_JSON, OPMETER_TEXT } opmeter_form;

/* As `opmeter show`, of files and folders. A negative `warmup` is the default. */
OPMETER_API opmeter_status opmeter_analysis_show(const char* const* paths, size_t count,
                                                 int64_t warmup, opmeter_form form, char** text);
/* As `opmeter compare`, of two files or folders of profiles. */
OPMETER_API opmeter_status opmeter_analysis_compare(const char* a, const char* b, opmeter_form form,
                                                    char** text);

/* TensorFlow's steps, summed as its StatSummarizer does. For one thread at a time. */
typedef struct opmeter_steps opmeter_steps;

OPMETER_API opmeter_status opmeter_steps_open(opmeter_steps** steps);
/* A serialized RunMetadata. One with no step stats, or an error, changes nothing. */
OPMETER_API opmeter_status opmeter_steps_add(opmeter_steps* steps, const void* bytes, size_t size);
/* As `opmeter show --style tensorflow`. */
OPMETER_API opmeter_status opmeter_steps_summary(const opmeter_steps* steps, char** text);
OPMETER_API void opmeter_steps_close(opmeter_steps* steps);

#ifdef __cplusplus
}
#endif

#endif
