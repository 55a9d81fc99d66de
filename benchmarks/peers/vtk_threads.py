"""VTK's wheels start on one thread, whatever the machine has."""

from vtkmodules.vtkCommonCore import vtkSMPTools

from metaballs.compute.threads import thread_count


def use_all_cores() -> None:
    assert vtkSMPTools.SetBackend("STDThread")
    vtkSMPTools.Initialize(thread_count())
    assert vtkSMPTools.GetEstimatedNumberOfThreads() == thread_count()
