/* libopmeter_analysis: what the command makes of profile files, as a library. It is for the desk
   and for servers, and needs libopmeter. The caller frees each text with free(). */
#ifndef OPMETER_ANALYSIS_H_
#define OPMETER_ANALYSIS_H_

#include "opmeter/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTNEXTLINE(performance-enum-size): this is C. */
typedef enum opmeter_form { OPMETER_JSON, OPMETER_TEXT } opmeter_form;

/* Start from opmeter_analysis_defaults(). Later releases may add fields at the end. */
typedef struct opmeter_analysis_options {
  size_t size;
  opmeter_form form;
  int64_t warmup; /* Runs to leave out of each profile. Negative is the command's default. */
} opmeter_analysis_options;

static inline opmeter_analysis_options opmeter_analysis_defaults(opmeter_form form) {
  opmeter_analysis_options options = {sizeof options, form, -1};
  return options;
}

/* As `opmeter show`, of files and folders. */
OPMETER_API opmeter_status opmeter_analysis_show(const char* const* paths, size_t count,
                                                 const opmeter_analysis_options* options,
                                                 char** text);
/* As `opmeter compare`, of two files or folders of profiles. */
OPMETER_API opmeter_status opmeter_analysis_compare(const char* a, const char* b,
                                                    const opmeter_analysis_options* options,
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
