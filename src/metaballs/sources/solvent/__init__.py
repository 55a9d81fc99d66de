"""The solvent-excluded and solvent-accessible surfaces of atoms.

Each atom grown by the probe's radius is a *sphere*. The probe's centre may be anywhere outside
them all, so their union's boundary is the accessible surface. It is made of convex *patches*, which
meet in *arcs* of circles. The excluded surface lies one probe radius further in.
"""
