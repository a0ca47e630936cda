from tests import rigs
from tests.rigs import analyzed, voices


def test_analyze_runs_the_same_on_a_dask_cluster(speech_file):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        events = analyzed(speech_file, speech_file, "--scheduler", cluster.scheduler_address)
    assert len(rigs.of_type(events, "session.end")) == 2
    assert voices(events).tolist() == voices(analyzed(speech_file)).tolist()
