/* No step of a job hides a contained fault. The fake driver records the one that `plant` is given.
 */
#include "../driver/planted.h"
#include "common.h"

static void open_plant(void) {
    open_fake_jobs();
    write_file("plant.ptx", PLANT, sizeof PLANT - 1);
    job_desc = *CW_DESC(job, .name = "job", .flags = CW_JOB_CONTAIN_FAULTS);
}

TestSuite(job_faults, .init = open_plant, .fini = close_jobs);

#define DECLARATIONS "`modules`: {`main`: `plant.ptx`}, `buffers`: {`x`: `i32[4] = 0`}, "
#define FAULTY_NODE                                              \
    "[{`kernel`: `plant`, `grid`: 1, `block`: 1, `args`: [`x`, " \
    "{`struct`: [`u32(1)`], `size`: 80}, `u32(0)`]}]"

Test(job_faults, one_in_setup_fails_the_load) {
    FAILS(load_job(DECLARATIONS "`setup`: " FAULTY_NODE), CW_E_CONTAINED_FAULT, "job: setup[0]",
          "plant");
}

Test(job_faults, saving_neither_fails_for_one_nor_hides_it) {
    OK(load_job(DECLARATIONS "`nodes`: " FAULTY_NODE));
    cw_exec *exec = instantiate(cw_job_graph(job));
    OK(cw_exec_launch(exec, NULL, NULL));
    OK(cw_exec_save(exec, "report.json"));
    FAILS(cw_exec_wait(exec, 0), CW_E_CONTAINED_FAULT, "nodes[0]", "plant");
}

Test(job_faults, verifying_reports_one_although_the_result_is_right) {
    OK(load_job(DECLARATIONS "`nodes`: " FAULTY_NODE ", `expect`: {`that`: `x`, `equals`: 0}"));
    cw_exec *exec = instantiate(cw_job_graph(job));
    cw_exec *released;
    OK(cw_graph_instantiate(cw_job_graph(job), NULL, &released));
    OK(cw_exec_release(released));
    OK(cw_exec_launch(exec, NULL, NULL));
    FAILS(cw_job_verify(job), CW_E_CONTAINED_FAULT, "job: nodes[0]", "plant");
    OK(cw_exec_wait(exec, 0));
    OK(cw_job_verify(job));
}
