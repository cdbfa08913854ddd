// The standard streams of a program.
#ifndef QF_SUPPORT_STREAMS_H
#define QF_SUPPORT_STREAMS_H

// Call it before any file is opened. The number of a closed stream would go to the next file that is opened, and
// messages with it. The stream still fails every read or write.
void qf_reserve_standard_streams(void);

#endif
