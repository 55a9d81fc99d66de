from .compute.threads import set_threads as set_threads
from .field.clouds import cloud as cloud
from .field.falloffs import Cone as Cone
from .field.falloffs import Falloff as Falloff
from .field.falloffs import Gaussian as Gaussian
from .field.falloffs import Inverse as Inverse
from .field.falloffs import InverseSquare as InverseSquare
from .field.falloffs import Smooth as Smooth
from .field.falloffs import Spline as Spline
from .field.falloffs import Wyvill as Wyvill
from .field.field import Field as Field
from .field.shapes import ball as ball
from .field.shapes import box as box
from .field.shapes import capsule as capsule
from .field.shapes import ellipsoid as ellipsoid
from .files.particles import Particles as Particles
from .files.reading import read as read
from .picture.picture import Picture as Picture
from .picture.render import render as render
from .picture.styles import Palette as Palette
from .picture.styles import Solid as Solid
from .picture.styles import Style as Style
from .progress import progress_bar as progress_bar
from .surface.mesh import Mesh as Mesh
from .surface.mesher import mesh as mesh

__version__: str
